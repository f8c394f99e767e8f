"""The files of a timer."""

from typing import NamedTuple

from cubekit.own_units import unit_file
from cubekit.shell import require, script

MARK = "# Written by the cube service:timer."

# A unit in /etc would hide one of the same name that a package brought, such as ssh.service.
NAME_IS_OURS = """
    for unit in "$name.service" "$name.timer"; do
        [ "$(systemctl show --value -p LoadState -- "$unit")" = not-found ] ||
            grep -qsxF "$mark" "/etc/systemd/system/$unit"
    done
"""


class TimerFiles(NamedTuple):
    """The paths of all that a timer consists of."""

    command: str
    environment: str
    service: str
    timer: str


def own_files(name: str) -> TimerFiles:
    """Return the files of a timer, and fail if its units are someone else's."""
    require(
        name=f"Require that no other unit is called {name}",
        that=script(NAME_IS_OURS, name=name, mark=MARK),
        problem=f"there is a unit {name} that this cube did not write",
        hint="choose another TIMER",
    )
    own, unit = f"/etc/nopy-timers/{name}", unit_file(name)
    return TimerFiles(f"{own}.sh", f"{own}.env", f"{unit}.service", f"{unit}.timer")
