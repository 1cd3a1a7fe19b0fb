# shellcheck shell=bash
# What the checks share. Each works in a scratch folder, which goes when it ends.
set -Eeuo pipefail

CHECKOUT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
DEV_PYTHON=$CHECKOUT/.venv/bin/python
SCRATCH=$(mktemp -d "${TMPDIR:-/var/tmp}/pi-awb-check.XXXXXX")
trap 'rm -rf --one-file-system "$SCRATCH"' EXIT
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND" >&2' ERR
export AWB_STATE_DIR=$SCRATCH/state AWB_CONFIG_DIR=$SCRATCH/config OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
unset PYTHONPATH NUMBA_CACHE_DIR

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

passed() { echo "ok: $*"; }

same() { [[ $1 == "$2" ]] || fail "line ${BASH_LINENO[0]} expected '$1', not '$2'"; }

# says PATTERN COMMAND...: it must fail with one line, which matches.
says() {
    local message
    message=$("${@:2}" 2>&1 >/dev/null) && fail "${*:2} did not fail"
    [[ $message == *$1* && $message != *$'\n'* ]] || fail "${*:2} said: $message"
}

needs_packages() { dpkg -s "$@" >/dev/null 2>&1 || fail "this check needs: apt-get install $*"; }

debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p | grep . ||
        fail "apt knows no Debian mirror: run apt-get update"
}

build_wheel() {
    "$DEV_PYTHON" -m pip wheel --quiet --no-deps --wheel-dir "$SCRATCH/wheel" "$CHECKOUT" >&2
    echo "$SCRATCH"/wheel/*.whl
}

# Writes pictures to $1, and the gains that the checkout gives for them to $1.json.
make_samples() {
    (cd "$CHECKOUT" && "$DEV_PYTHON" -m tests.deploy.samples "$1")
    PYTHONPATH=$CHECKOUT "$DEV_PYTHON" "$CHECKOUT/tests/deploy/gains.py" "$1" >"$1.json"
}
