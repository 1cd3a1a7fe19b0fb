#!/usr/bin/env bash
# The base install, outside the checkout: from a wheel under Raspberry Pi OS's NumPy, and from a git URL under the newest.
# usage: check_install.sh [PYTHON]
# shellcheck source=tests/deploy/common.sh
. "$(dirname "$0")/common.sh"
python=${1:-python3}

check() {
    local venv=$SCRATCH/$1
    "$python" -m venv --without-pip "$venv"
    "$DEV_PYTHON" -m pip --python "$venv" install --quiet --no-compile "${@:2}"
    cd "$venv"
    bin/awb estimate ../samples/photo.dng --output balanced | grep -q gains
    [[ -s balanced/photo-balanced.jpg ]] || fail "awb estimate wrote no picture"
    bin/python "$CHECKOUT/tests/deploy/gains.py" ../samples ../samples.json
    says "pip install*sim" bin/awb simulate
    says "pip install*sim" bin/awb measure --camera sim
    says "pip install*train" bin/awb-train fit ../samples -o model.onnx
    says "install python3-picamera2" bin/awb measure
    passed "the base install from a $1"
}

make_samples "$SCRATCH/samples"
wheel=$(build_wheel)
check wheel-file "$wheel" 'numpy==1.24.2; python_version=="3.11"' 'numpy==2.2.4; python_version=="3.13"' &
from_wheel=$!
check git-URL "git+file://$CHECKOUT" &
from_git=$!
status=0
wait $from_wheel || status=1
wait $from_git || status=1
exit $status
