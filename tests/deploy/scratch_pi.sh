# shellcheck shell=bash
# A Debian root that stands in for Raspberry Pi OS, booted in a container so that its systemd really runs.
# Whatever the container mounts is in its own namespace, so nothing is left to unmount here.
ROOT=$SCRATCH/root

# inside [--user NAME] COMMAND...
inside() {
    local user=root
    if [[ $1 == --user ]]; then user=$2 && shift 2; fi
    [[ $(stat -Lc %d:%i "/proc/$INIT/root/") == $(stat -c %d:%i "$ROOT") ]] || fail "the container is gone"
    nsenter --target "$INIT" --all env -i LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin \
        runuser --user "$user" -- "$@"
}

# Raspberry Pi's python3-picamera2, imitated: Bookworm's last picamera2 on Debian's NumPy and Pillow, and our libcamera.
offer_picamera2() {
    local package=$SCRATCH/package deb=$ROOT/opt/archive/picamera2.deb
    local modules=$package/usr/lib/python3/dist-packages
    mkdir -p "$package/DEBIAN" "$modules/tests" "$(dirname "$deb")"
    "$DEV_PYTHON" -m pip install --quiet --no-deps --no-compile --only-binary :all: --python-version 3.11 \
        --target "$modules" picamera2==0.3.31 av==14.2.0 simplejpeg videodev2
    cp -r "$CHECKOUT/tests/libcamera_stand_in" "$modules/tests"
    cp "$CHECKOUT/tests/deploy/plugged_in.py.in" "$modules/libcamera.py"
    cat >"$package/DEBIAN/control" <<END
Package: python3-picamera2
Version: 0.3.31
Architecture: all
Maintainer: pi-awb
Depends: python3-numpy, python3-pil, python3-piexif, python3-jsonschema, python3-libarchive-c, python3-tqdm
Description: stands in for Raspberry Pi's
END
    dpkg-deb -Znone --build "$package" "$deb" >/dev/null
    printf '%s\nFilename: picamera2.deb\nSize: %s\nSHA256: %s\n' "$(dpkg-deb --field "$deb")" "$(stat -c %s "$deb")" \
        "$(sha256sum "$deb" | cut -d ' ' -f 1)" >"$(dirname "$deb")/Packages"
    echo 'deb [trusted=yes] file:/opt/archive ./' >"$ROOT/etc/apt/sources.list.d/picamera2.list"
}

shut_down() {
    if kill "$CONTAINER" 2>/dev/null; then wait "$CONTAINER" || true; fi
    rm -rf --one-file-system "$SCRATCH"
}

boot_scratch_pi() {
    unshare --mount debootstrap --variant minbase --include systemd,dbus,ca-certificates \
        bookworm "$ROOT" "$(debian_mirror)" >/dev/null
    offer_picamera2
    # apt and pip trust whatever this machine trusts, and apt keeps to its settings.
    cp /etc/ssl/certs/ca-certificates.crt "$ROOT/etc/ssl/certs/"
    printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >"$ROOT/etc/pip.conf"
    apt-config dump Acquire >"$ROOT/etc/apt/apt.conf.d/99host"
    systemd-nspawn --quiet --boot --register no --keep-unit --console read-only --resolv-conf copy-host \
        --link-journal no --machine scratch-pi --directory "$ROOT" >"$SCRATCH/console.log" 2>&1 &
    CONTAINER=$!
    trap shut_down EXIT
    until INIT=$(pgrep --parent "$CONTAINER" --exact systemd) && [[ -S /proc/$INIT/root/run/systemd/private ]]; do
        kill -0 "$CONTAINER" || fail "the container did not boot: $(tail "$SCRATCH/console.log")"
        sleep 0.5
    done
    inside systemctl is-system-running --wait >/dev/null || true # "degraded" will do
    inside useradd --create-home --groups video pi
}
