#!/usr/bin/env bash
# The installer and the service, in a scratch Debian that boots in a container.
# shellcheck source=tests/deploy/common.sh
. "$(dirname "$0")/common.sh"
needs_packages debootstrap systemd-container
# shellcheck source=tests/deploy/scratch_pi.sh
. "$CHECKOUT/tests/deploy/scratch_pi.sh"
SOURCE=/home/pi/pi-awb
INSTALL=$SOURCE/deploy/install.sh

as_pi() { inside --user pi "$@"; }
service() { inside systemctl show --value --property "$2" "pi-awb@$1"; }
in_use() { readlink "$ROOT/opt/pi-awb/venv"; }
users_files() { cat "$ROOT/etc/pi-awb/0.toml" "$ROOT/srv/pi-awb/mine.jpg" | sha256sum && as_pi awb profiles; }
leftovers() { inside find / -xdev -path /home/pi -prune -o \( -name '*awb*' -o -nouser \) -prune -print | sort; }

check_refusals() {
    says "needs root" as_pi "$INSTALL"
    says "unknown option" inside "$INSTALL" --servce
    install -m 755 <(printf '#!/bin/sh\necho 32\n') "$ROOT/usr/local/bin/getconf"
    says "32-bit*install the 64-bit" inside "$INSTALL"
    rm "$ROOT/usr/local/bin/getconf"
    same "" "$(leftovers)"
    passed "it refuses a plain user, a wrong option and a 32-bit system, and changes nothing"
}

check_first_install() {
    inside sh -c "umask 077; $INSTALL"
    same inactive "$(service 0 ActiveState)"
    same "1.24.2 /usr/lib/python3/dist-packages/numpy" "$(as_pi awb-python -c 'import numpy as n; print(n.__version__, *n.__path__)')"
    inside awb-python -m pip install --quiet 'numpy>=2' 2>/dev/null && fail "pip replaced NumPy"
    as_pi awb doctor --compare /home/pi/both.jpg
    as_pi awb still /srv/pi-awb/mine.jpg
    as_pi awb-python -c 'import libcamera, picamera2, awb
with picamera2.Picamera2() as camera, awb.attach(camera) as balance:
    camera.start()
    assert balance.wait_until_settled(30)
    balance.save_profile("from a script")'
    same "" "$(find "$ROOT/home" "$ROOT/root" -name .onnxruntime)" # where its telemetry would queue
    passed "it installs, and a user's commands and scripts work"

    same "every kernel is compiled (0 just now)" "$(inside systemd-run --quiet --pipe --uid nobody \
        --property ProtectSystem=strict --property ProtectHome=yes awb-python -m awb.precompile)"
    same "" "$(find "$ROOT/home" -name '*.nbi')"
    passed "nobody compiles anything, even with nowhere to write"
}

check_services() {
    local venv
    venv=$(in_use)
    printf '[timelapse]\nfolder = "/srv/pi-awb/timelapse"\ninterval_s = 5\n' >>"$ROOT/etc/pi-awb/0.toml"
    printf '[camera]\nsource = 1\nframe_rate = 5\n[video]\nrecord = "/media/video.mp4"\n' >"$ROOT/etc/pi-awb/1.toml"
    inside install -d -m 775 -g video /media
    inside "$INSTALL" --service --service 1 --service 2 >/dev/null 2>&1 && fail "a service with no camera was not reported"
    inside systemctl disable --now --quiet pi-awb@2
    inside "$INSTALL" --service --service 1
    same "$venv" "$(in_use)"
    same "active enabled active" "$(service 0 ActiveState) $(service 0 UnitFileState) $(service 1 ActiveState)"
    passed "a second run reuses the install, and starts a service for each camera"

    as_pi awb status | grep -c 'log in' | grep -qx 2
    as_pi awb doctor | grep '^ok *service'
    as_pi awb measure --save "from the service"
    as_pi awb still /home/pi/through-the-service.jpg
    as_pi awb scenes teach garden
    as_pi awb scenes forget garden
    as_pi awb profiles | grep -c 'from a script\|from the service' | grep -qx 2
    inside --user nobody sh -c 'cat /var/lib/pi-awb/services/*.json' 2>/dev/null && fail "anybody can read the token"
    sleep 35 # longer than the watchdog waits
    same "" "$(inside journalctl --quiet --identifier pi-awb --since -30s)"
    as_pi sh -c 'ls /srv/pi-awb/timelapse/*.jpg' >/dev/null
    same "0 0" "$(service 0 NRestarts) $(service 1 NRestarts)"
    inside systemctl stop pi-awb@1
    same "success 0" "$(service 1 Result) $(service 1 ExecMainStatus)"
    as_pi awb-python -c 'import av; next(av.open("/media/video.mp4").decode())'
    inside systemctl kill --signal KILL pi-awb@0
    until [[ $(service 0 NRestarts) == 1 && $(service 0 ActiveState) != activating ]]; do sleep 1; done
    same active "$(service 0 ActiveState)"
    same "" "$(find "$ROOT/var/cache/pi-awb" -name '*.nbi')"
    inside journalctl --no-pager --identifier pi-awb
    passed "sandboxed, it shares its state, feeds the watchdog in silence, stops with status 0 and comes back from a crash"
}

check_upgrades() {
    local venv files process
    venv=$(in_use) files=$(users_files) process=$(service 0 MainPID)
    sed -i 's/"numpy>=[^"]*"/"numpy>=2"/' "$ROOT$SOURCE/pyproject.toml"
    inside "$INSTALL" >/dev/null 2>&1 && fail "an upgrade that needs another NumPy was installed"
    same "$venv $process" "$(in_use) $(service 0 MainPID)"
    passed "an upgrade that fails leaves the old version running"

    cp "$CHECKOUT/pyproject.toml" "$ROOT$SOURCE"
    sed -i 's/^__version__ = .*/__version__ = "99"/' "$ROOT$SOURCE/awb/__init__.py"
    inside "$INSTALL"
    as_pi awb doctor | grep -c 'pi-awb 99,\|^ok *service' | grep -qx 2
    [[ $(service 0 MainPID) != "$process" && ! -e $ROOT/opt/pi-awb/$venv ]] || fail "the old version is still there"
    same "inactive $files" "$(service 1 ActiveState) $(users_files)"
    passed "an upgrade restarts what was running, and leaves the user's files"
}

check_uninstall() {
    inside "$INSTALL" --uninstall
    same "/etc/pi-awb /srv/pi-awb /var/lib/pi-awb" "$(leftovers | xargs)"
    same "0.toml 1.toml" "$(cd "$ROOT/etc/pi-awb" && echo *)" # and not 2.toml, which nobody edited
    same inactive "$(service 0 ActiveState)"
    [[ -s $ROOT/srv/pi-awb/mine.jpg ]] || fail "a picture was lost"
    passed "uninstalling leaves only the user's own files, and their owner"

    inside sh -c 'rm -r /etc/pi-awb /srv/pi-awb /var/lib/pi-awb /media/*.mp4'
    inside "$INSTALL" --uninstall
    same "" "$(leftovers)"
    grep pi-awb "$ROOT"/etc/{passwd,group} && fail "its user is still there"
    passed "without those files, it leaves nothing"
}

boot_scratch_pi
mkdir "$ROOT$SOURCE"
git -C "$CHECKOUT" ls-files -z --cached --others --exclude-standard |
    tar -C "$CHECKOUT" --null -T - --ignore-failed-read -c | tar -C "$ROOT$SOURCE" -x
check_refusals
check_first_install
check_services
check_upgrades
check_uninstall
