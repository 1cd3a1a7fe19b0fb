#!/usr/bin/env bash
# Installs, upgrades or removes pi-awb on Raspberry Pi OS.
set -euo pipefail
umask 022

DEPLOY=$(dirname "$(realpath "$0")")
SOURCE=$(dirname "$DEPLOY")
PYTHON=/usr/bin/python3 # the one that apt's picamera2 is for
OLDEST_PICAMERA2=0.3.31
PROGRAM=/opt/pi-awb
CONFIG=/etc/pi-awb
STATE=/var/lib/pi-awb
PICTURES=/srv/pi-awb
COMMANDS=(/usr/local/bin/awb /usr/local/bin/awb-python)
UNIT=/usr/local/lib/systemd/system/pi-awb@.service
USERS=/usr/local/lib/sysusers.d/pi-awb.conf
FOLDERS=/usr/local/lib/tmpfiles.d/pi-awb.conf
URL="" STREAMER="" SENSOR=""

usage() {
    cat <<END
usage: sudo $0 [--service [CAMERA]]... [--camera URL --streamer NAME --sensor SENSOR] | --uninstall

Installs pi-awb from this folder, or upgrades it. Your configuration, profiles and pictures are never touched.

  --service [CAMERA]  also run camera 0, or that number, now and at every boot
  --camera URL --streamer NAME --sensor SENSOR
                      let the service balance a camera that another program owns, as awb run does with these
  --uninstall         remove the program and its services
END
}

say() { echo "pi-awb: $*"; }

fail() {
    say "$@" >&2
    exit 1
}

is_booted() { [[ -d /run/systemd/system ]]; } # not so while an image is being built

check_system() {
    # uname would not do: the 32-bit Raspberry Pi OS runs on a 64-bit kernel.
    [[ $(getconf LONG_BIT) == 64 ]] ||
        fail "this system is 32-bit, for which Numba and ONNX Runtime are not built:" \
            "install the 64-bit Raspberry Pi OS (a Pi 3, Zero 2 W or later can run it)"
    [[ -f $SOURCE/pyproject.toml ]] || fail "$SOURCE is not the pi-awb folder: run deploy/install.sh from a whole copy"
}

install_packages() {
    local packages=(python3-picamera2 python3-venv)
    if [[ $(dpkg-query --show --showformat '${db:Status-Status} ' "${packages[@]}" 2>&1) != "installed installed " ]]; then
        say "installing ${packages[*]}"
        apt-get update -qq || say "some package lists are out of date; trying with them as they are"
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null ||
            fail "apt could not install ${packages[*]}: check the network, and that this is Raspberry Pi OS"
    fi
    "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$("$PYTHON" --version) is too old: install Raspberry Pi OS Bookworm or later"
    check_picamera2
}

picamera2_version() { dpkg-query --show --showformat '${source:Upstream-Version}' python3-picamera2; }

# Upgrading it brings a new libcamera, which should match the kernel, so that is left to a full upgrade.
check_picamera2() {
    dpkg --compare-versions "$(picamera2_version)" ge "$OLDEST_PICAMERA2" ||
        fail "picamera2 $(picamera2_version) is too old: get $OLDEST_PICAMERA2 or later," \
            "with sudo apt update && sudo apt full-upgrade, then run this again"
}

# Changes whenever the venv would come out differently.
fingerprint() {
    cd "$SOURCE"
    {
        "$PYTHON" -Ic 'import sys, numpy; print(sys.version_info[:2], numpy.__version__)'
        find pyproject.toml awb firmware_bridge training -name __pycache__ -prune -o -type f -exec sha256sum {} + |
            LC_ALL=C sort
    } | sha256sum | cut -c 1-12
}

# Each version gets a venv of its own, so that an upgrade that fails leaves the last one working.
build_venv() {
    local venv=$1 numpy
    [[ ! -e $venv/complete ]] || return 0
    numpy=$("$PYTHON" -Ic 'import numpy; print(numpy.__version__)')
    say "installing into $venv, beside the system's NumPy $numpy"
    "$PYTHON" -m venv --clear --system-site-packages "$venv"
    # apt's picamera2 breaks under another NumPy, so no later use of pip here may replace it either.
    echo "numpy==$numpy" >"$venv/constraints.txt"
    printf '[install]\nconstraint = %s\nprefer-binary = yes\n' "$venv/constraints.txt" >"$venv/pip.conf"
    # On Trixie /tmp is in memory, of which a Zero 2 W has too little.
    if ! TMPDIR=/var/tmp "$venv/bin/python" -Im pip install --quiet --no-cache-dir "$SOURCE"; then
        rm -rf "$venv"
        fail "pip failed, as it says above: check the network and the free space, then run this again"
    fi
}

compile_kernels() {
    say "compiling for this processor; the first time takes some minutes"
    env -u NUMBA_CACHE_DIR "$1/bin/python" -Im awb.precompile ||
        fail "compiling failed, as it says above: close other programs to free memory, then run this again"
    sync --file-system "$1"
    touch "$1/complete"
}

install_files() {
    ln -sfn "$(basename "$1")" "$PROGRAM/venv"
    ln -sfn "$PROGRAM/venv/bin/awb" "${COMMANDS[0]}"
    # Through a link, Python would not notice its venv.
    printf '#!/bin/sh\nexec %s "$@"\n' "$PROGRAM/venv/bin/python" >"${COMMANDS[1]}"
    chmod 755 "${COMMANDS[1]}"
    install -Dm 644 "$DEPLOY/pi-awb@.service" "$UNIT"
    install -Dm 644 "$DEPLOY/sysusers.conf" "$USERS"
    install -Dm 644 "$DEPLOY/tmpfiles.conf" "$FOLDERS"
    systemd-sysusers "$USERS"
    systemd-tmpfiles --create "$FOLDERS"
}

example_for() { sed "s/^source = 0/source = $1/" "$DEPLOY/example.toml"; }

# Its page gets a port of its own. JSON's strings are TOML's too.
streamer_config() {
    "$PYTHON" -c '
import json, sys
number, *values = sys.argv[1:]
print("[camera]", *map("{} = {}".format, ("source", "streamer", "sensor"), map(json.dumps, values)), sep="\n")
print(f"\n[web]\nport = {8180 + int(number)}")' "$1" "$URL" "$STREAMER" "$SENSOR"
}

check_streamer() {
    [[ $URL == *://* && $STREAMER =~ ^(camera-streamer|mediamtx|motion|spyglass)$ && $SENSOR =~ ^[a-z0-9_]+$ ]] ||
        fail "give all of --camera http://HOST:PORT, --streamer camera-streamer, mediamtx, motion or spyglass," \
            "and --sensor, such as imx708"
    (($# == 1)) || fail "a streamer has one camera: give --service only once"
    [[ ! -e $CONFIG/$1.toml ]] || example_for "$1" | cmp -s - "$CONFIG/$1.toml" ||
        streamer_config "$1" | cmp -s - "$CONFIG/$1.toml" ||
        fail "$CONFIG/$1.toml has settings of yours: set source, streamer and sensor under its [camera], or move it away"
}

# Not for all to read: it may come to hold an RTSP password.
write_config() {
    [[ -e $CONFIG/$1.toml ]] || example_for "$1" | install -Dm 640 -g video /dev/stdin "$CONFIG/$1.toml"
}

start_services() {
    local units=("${@/#/pi-awb@}")
    ((${#units[@]} == 0)) || systemctl enable --quiet "${units[@]}"
    is_booted || return 0
    systemctl daemon-reload
    systemctl try-restart 'pi-awb@*' && { ((${#units[@]} == 0)) || systemctl start "${units[@]}"; }
}

install_all() {
    local venv camera started=true
    check_system
    install_packages
    venv=$PROGRAM/venv-$(fingerprint)
    build_venv "$venv"
    compile_kernels "$venv" # every time, since the card may have moved to another Pi
    install_files "$venv"
    [[ -z $URL ]] || streamer_config "$1" | install -Dm 640 -g video /dev/stdin "$CONFIG/$1.toml"
    for camera in 0 "$@"; do write_config "$camera"; done
    start_services "$@" || started=false
    find "$PROGRAM" -maxdepth 1 -name 'venv-*' ! -path "$venv" -exec rm -rf {} +
    $started || fail "installed, but the service did not start: run awb doctor, and journalctl -u 'pi-awb@*'"
    cat <<END
pi-awb: installed.

  awb doctor             checks the camera and everything else
  awb still picture.jpg  takes a balanced picture
  awb-python script.py   runs a script of your own that has 'import awb' in it
  $CONFIG/0.toml     holds the settings of camera 0
END
    if (($#)); then
        echo "  awb status             prints the link to the camera's page"
    fi
}

uninstall() {
    local config folder
    if is_booted; then systemctl stop 'pi-awb@*'; fi
    rm -rf "$PROGRAM" "${COMMANDS[@]}" "$UNIT" "$USERS" "$FOLDERS" /var/cache/pi-awb \
        /etc/systemd/system/*.wants/pi-awb@*.service
    if is_booted; then systemctl daemon-reload; fi
    for config in "$CONFIG"/[0-9].toml; do
        if [[ -f $config ]] && example_for "$(basename "$config" .toml)" | cmp -s - "$config"; then rm "$config"; fi
    done
    for folder in "$CONFIG" "$STATE" "$PICTURES"; do
        [[ ! -d $folder || -L $folder ]] || rmdir --ignore-fail-on-non-empty "$folder"
        [[ ! -d $folder ]] || say "your files in $folder are kept"
    done
    # A service that has run may have pictures on any drive, and they would pass to the next user with its number.
    if [[ -d $STATE || -d $PICTURES ]]; then
        say "so is the user pi-awb, which owns them: delete them and run this again to remove it"
    elif getent passwd pi-awb >/dev/null; then
        userdel pi-awb
    fi
    say "uninstalled; apt's picamera2 stays"
}

main() {
    local cameras=() action=install_all
    while (($#)); do
        case $1 in
        --service)
            if [[ ${2:-} == [0-9] ]]; then cameras+=("$2") && shift; else cameras+=(0); fi
            ;;
        --camera | --streamer | --sensor)
            (($# > 1)) || fail "$1 needs a value: see $0 --help"
            case $1 in --camera) URL=$2 ;; --streamer) STREAMER=${2,,} ;; *) SENSOR=${2,,} ;; esac
            shift
            ;;
        --uninstall) action=uninstall ;;
        -h | --help) usage && exit ;;
        *) fail "unknown option '$1': see $0 --help" ;;
        esac
        shift
    done
    if [[ -n $URL$STREAMER$SENSOR ]]; then
        ((${#cameras[@]})) || cameras=(0)
        check_streamer "${cameras[@]}"
    fi
    [[ $action == install_all || ${#cameras[@]} == 0 ]] ||
        fail "--uninstall removes everything: to end one service, run systemctl disable --now pi-awb@${cameras[0]}"
    ((EUID == 0)) || fail "this needs root: run it with sudo"
    "$action" "${cameras[@]}"
}

main "$@"
