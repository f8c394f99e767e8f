"""The files of a timer."""

from typing import NamedTuple

from cubekit.own_units import require_own_timer, unit_file

MARK = "# Written by the cube service:timer."


class TimerFiles(NamedTuple):
    """The paths of all that a timer consists of."""

    command: str
    environment: str
    service: str
    timer: str


def own_files(name: str) -> TimerFiles:
    """Return the files of a timer, and fail if its units are someone else's."""
    require_own_timer(name, mark=MARK, variable="TIMER")
    own, unit = f"/etc/nopy-timers/{name}", unit_file(name)
    return TimerFiles(f"{own}.sh", f"{own}.env", f"{unit}.service", f"{unit}.timer")
