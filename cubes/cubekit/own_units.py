"""Units that a cube has written itself."""

from .shell import ensure, require, script

# systemd remembers a unit until it is reloaded, so a run that is cut short here is finished by the next.
_REMOVE = """
    systemctl daemon-reload
    [ ! -e "$file" ] || systemctl disable "$unit"
    ! systemctl -q is-active "$unit" && [ ! -e "$file" ] || systemctl stop "$unit"
    systemctl reset-failed "$unit" 2>/dev/null || true
    rm -f "$file" "/var/lib/systemd/timers/stamp-$unit"
    systemctl daemon-reload
"""
_REMOVED = '[ ! -e "$file" ] && [ "$(systemctl show --value -p LoadState "$unit")" = not-found ]'
# A unit in /etc would hide one of the same name that a package brought, such as ssh.service.
_OURS_OR_FREE = """
    for unit in "$name.service" "$name.timer"; do
        [ "$(systemctl show --value -p LoadState -- "$unit")" = not-found ] ||
            grep -qsxF "$mark" "/etc/systemd/system/$unit"
    done
    [ ! -e "$other" ] || grep -qF "$mark" "$other"
"""
_WILL_COME = 'systemd-analyze calendar -- "$schedule" | grep "Next elapse" | grep -qv never'
# The stamp holds the last run. With an old one, systemd would make up for a time that only the new schedule has.
_RELOAD_TIMER = """
    schedule() { systemctl show --value -p TimersCalendar -- "$timer" | cut -d ';' -f 1; }
    before=$(schedule)
    systemctl stop -- "$timer" 2>/dev/null || true
    systemctl daemon-reload
    [ "$(schedule)" = "$before" ] || touch -c "/var/lib/systemd/timers/stamp-$timer"
    [ ! -e "$file" ] || systemctl start -- "$timer"
"""


def unit_file(unit: str) -> str:
    """Return the path of a unit's file."""
    return f"/etc/systemd/system/{unit}"


def require_own_timer(name: str, *, mark: str, variable: str, other: str = "") -> None:
    """Fail if a timer or a service of that name, or the file `other`, lacks the line `mark` of the cube."""
    require(
        name=f"Require that no other unit is called {name}",
        that=script(_OURS_OR_FREE, name=name, mark=mark, other=other),
        problem=f"there is a unit {name}{other and f' or a file {other}'} that this cube did not write",
        hint=f"choose another {variable}",
    )


def require_schedule(schedule: str) -> None:
    """Fail unless a timer with this SCHEDULE would ever start."""
    require(
        name="Require a schedule that systemd knows",
        that=script(_WILL_COME, schedule=schedule),
        problem=f"SCHEDULE is {schedule}, which is no calendar event, or one that never comes",
        hint="give one such as daily, 03:30 or *:0/15, and try it with `systemd-analyze calendar`",
    )


def reload_timer(timer: str) -> str:
    """Return a script that has a timer follow its file, and starts no run that was not due."""
    return script(_RELOAD_TIMER, timer=timer, file=unit_file(timer))


def remove_unit(unit: str) -> None:
    """Stop a unit and delete its file. `systemd.service` leaves one running that is waiting to be restarted."""
    ensure(
        name=f"Stop and remove {unit}",
        do=script(_REMOVE, unit=unit, file=unit_file(unit)),
        unless=script(_REMOVED, unit=unit, file=unit_file(unit)),
    )
