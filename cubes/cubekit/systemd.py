"""Units of systemd."""

from .shell import Shell, ensure

# A one-shot unit is not active once it has done its work.
_RUNNING = """
    is() { [ "$(systemctl show --value -p "$1" -- "$unit")" = "$2" ]; }
    running() {
        is ActiveState active ||
            { is Type oneshot && is Result success && ! is ExecMainStartTimestampMonotonic 0; }
    }
"""

# The pause catches a program that exits as soon as it has been started.
_START = """
    systemctl daemon-reload
    systemctl enable --now -- "$unit"
    sleep 1
    is Type oneshot || running || { systemctl status --no-pager -- "$unit" >&2; exit 1; }
"""


def service(unit: str) -> None:
    """Enable a unit and start it. One that is running is not restarted."""
    ensure(
        name=f"Enable and start {unit}",
        do=Shell(_RUNNING + _START, unit=unit),
        unless=Shell(_RUNNING + '    systemctl -q is-enabled -- "$unit" && running', unit=unit),
    )
