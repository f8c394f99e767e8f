"""Switching a unit on or off, now and at boot.

`systemd.service` would run a one-shot unit at every deploy, and miss a program that exits at once.
"""

from cubekit.login import Login
from cubekit.shell import require, script
from cubekit.transaction import transaction

# A one-shot unit is not active once it has done its work.
STATE = """
    get() { systemctl show --value -p "$1" -- "$unit"; }
    is() { [ "$(get "$1")" = "$2" ]; }
    enabled() { systemctl is-enabled -- "${1:-$unit}" 2>/dev/null | grep -q ^enabled; }
    stopped() { is ActiveState inactive || is ActiveState failed; }
    running() {
        is ActiveState active ||
            { is Type oneshot && is Result success && ! is ExecMainStartTimestampMonotonic 0; }
    }
"""
# The pause catches a program that exits as soon as it has been started.
START = """
    systemctl daemon-reload
    systemctl enable --now -- "$unit"
    sleep 1
    is Type oneshot || running || { systemctl status --no-pager -- "$unit" >&2; exit 1; }
"""
STARTED = '    systemctl -q is-enabled -- "$unit" && running'
STOP = '    systemctl disable --now -- "$(get Id)"'
STOPPED = "    ! enabled && stopped"

# By its real name, since an alias goes when its unit is disabled.
SAVE = """
    unit=$(get Id)
    echo "$unit" >"$record/unit"
    if enabled; then echo enable; else echo disable; fi >"$record/actions"
    if stopped; then echo stop; else echo start; fi >>"$record/actions"
"""
UNDO = 'for action in $(cat "$record/actions"); do systemctl "$action" -- "$(cat "$record/unit")"; done'

# A fresh login cannot show that the host will be within reach after its next boot.
NOT_NEEDED_AT_BOOT = """
    unit=$(get Id)
    enabled || exit 0
    case $unit in
    ssh.service) enabled ssh.socket ;;
    ssh.socket) enabled ssh.service ;;
    networking.service | systemd-networkd.service | NetworkManager.service | dhcpcd.service) stopped ;;
    esac
"""


def switch(unit: str, login: Login, *, start: bool) -> None:
    """Enable and start a unit, or stop and disable it, unless that bars a fresh login."""

    def for_unit(commands: str) -> str:
        return script(STATE + commands, unit=unit)

    if login.server and not start:
        require(
            name=f"Require that logins do not need {unit}",
            that=for_unit(NOT_NEEDED_AT_BOOT),
            problem=f"refusing to disable {unit}: that could lock {login.user} out, now or at the next boot",
            hint="disable it from the host's console, once something else does its job",
        )
    with transaction(
        f"{'Enable and start' if start else 'Stop and disable'} {unit}",
        save=for_unit(SAVE),
        apply=for_unit(START if start else STOP),
        applied=for_unit(STARTED if start else STOPPED),
        undo=UNDO,
        keep_login=login,
        hint=f"find out what {unit} does to SSH or the network",
    ):
        pass  # The whole change is `apply`, which may take its time.
