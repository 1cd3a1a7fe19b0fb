#!/usr/bin/env bash
# The wheel on an emulated Pi 4's processor, with Bookworm's Python and NumPy: its gains must be this machine's.
# shellcheck source=tests/deploy/common.sh
. "$(dirname "$0")/common.sh"
needs_packages debootstrap qemu-user-static
root=$SCRATCH/root
make_samples "$SCRATCH/samples"
wheel=$(build_wheel)
for_arm=(--quiet --no-warn-conflicts --only-binary :all: --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64)

"$DEV_PYTHON" -m pip install --dry-run --target "$SCRATCH/unused" "${for_arm[@]}" --python-version 3.13 "$wheel" numpy==2.2.4
passed "every dependency has an aarch64 wheel for Trixie"

# Packages are only unpacked: nothing is mounted, and no program runs inside the root.
debootstrap --download-only --arch arm64 --variant minbase --include python3,libstdc++6,libgomp1 \
    bookworm "$SCRATCH/packages" "$(debian_mirror)" >/dev/null
mkdir -p "$root/proc"
for package in "$SCRATCH"/packages/var/cache/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
# ONNX Runtime reads this, and would crash on the host's.
for core in 0 1 2 3; do
    printf '%s\t: %s\n' processor "$core" Features "fp asimd evtstrm crc32 cpuid" "CPU implementer" 0x41 \
        "CPU architecture" 8 "CPU variant" 0x0 "CPU part" 0xd08 "CPU revision" 3
    echo
done >"$root/proc/cpuinfo"
"$DEV_PYTHON" -m pip install --no-compile --target "$SCRATCH/site" "${for_arm[@]}" --python-version 3.11 "$wheel" numpy==1.24.2

PYTHONHOME=$root/usr PYTHONPATH=$SCRATCH/site qemu-aarch64-static -cpu cortex-a72 -L "$root" "$root/usr/bin/python3.11" \
    "$CHECKOUT/tests/deploy/gains.py" "$SCRATCH/samples" "$SCRATCH/samples.json"
passed "the same gains on aarch64"
