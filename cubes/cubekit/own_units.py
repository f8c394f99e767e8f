"""Units that a cube has written itself."""

from .shell import ensure, script

# systemd remembers a unit until it is reloaded, so a run that is cut short here is finished by the next.
_REMOVE = """
    systemctl daemon-reload
    [ ! -e "$file" ] || systemctl disable "$unit"
    ! systemctl -q is-active "$unit" && [ ! -e "$file" ] || systemctl stop "$unit"
    systemctl reset-failed "$unit" 2>/dev/null || true
    rm -f "$file"
    systemctl daemon-reload
"""
_REMOVED = '[ ! -e "$file" ] && [ "$(systemctl show --value -p LoadState "$unit")" = not-found ]'


def unit_file(unit: str) -> str:
    """Return the path of a unit's file."""
    return f"/etc/systemd/system/{unit}"


def remove_unit(unit: str) -> None:
    """Stop a unit and delete its file. `systemd.service` leaves one running that is waiting to be restarted."""
    ensure(
        name=f"Stop and remove {unit}",
        do=script(_REMOVE, unit=unit, file=unit_file(unit)),
        unless=script(_REMOVED, unit=unit, file=unit_file(unit)),
    )
