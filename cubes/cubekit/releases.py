"""Where app:release keeps an application, and how it and app:rollback switch between releases."""

import os
import re
from contextlib import AbstractContextManager
from pathlib import Path

from pyinfra.api.exceptions import OperationError
from pyinfra.api.operation import operation
from pyinfra.context import state

from .login import run_as_root
from .own_units import unit_file
from .shell import Commands, output, require, script
from .transaction import transaction

_DEFINITION = re.compile(r"^(\w+)\(\) \{(?: [^\n]*|\n.*?\n\})$", re.MULTILINE | re.DOTALL)
_LIBRARY = Path(__file__).with_name("releases.sh").read_text()
_FUNCTIONS = {found[1]: found[0] for found in _DEFINITION.finditer(_LIBRARY)}

# The first line of an environment file that holds secrets.
WITH_SECRETS = "# With SECRET_ENV"
# The account is made first and removed last, so its comment tells whose the name is.
ACCOUNT_COMMENT = "Application of nopy"
_NAME_IS_OURS_OR_FREE = """
    [ "$(getent passwd "$app" | cut -d : -f 5)" != "$comment" ] || exit 0
    if getent passwd "$app" || getent group "$app" || [ -e "$home" ] || [ -e "$data" ]; then exit 1; fi
    [ "$(systemctl show --value -p LoadState "$app.service")" = not-found ]
"""


def _with_functions(commands: str) -> str:
    """Put the functions that the commands may call before them. Sending all would triple a deploy's traffic."""
    needed: dict[str, str] = {}
    texts = [commands]
    while texts:
        for word in re.findall(r"\w+", texts.pop()):
            if word in _FUNCTIONS and word not in needed:
                needed[word] = _FUNCTIONS[word]
                texts.append(_FUNCTIONS[word])
    return "\n".join([*needed.values(), commands])


class Application:
    """The paths of an application on its host. `timeout` is the seconds that it has to become healthy."""

    def __init__(self, name: str, timeout: int = 0) -> None:
        self.name, self.timeout = name, timeout
        self.home = f"/opt/{name}"
        self.data = f"/var/lib/{name}"
        self.unit = f"{name}.service"
        self.unit_file = unit_file(self.unit)
        self.status_note = f"/var/lib/nopy/status/{name}"
        self.run = os.environ.get("NOPY_RUN", "")

    def script(self, commands: str, **values: str) -> str:
        """Return a script that has the functions of releases.sh."""
        return script(_with_functions(commands), app=self.name, home=self.home, timeout=str(self.timeout), **values)

    def require_own_name(self) -> None:
        """Fail if the name is that of someone else's account, unit or folder, such as ssh or postgresql."""
        require(
            name=f"Require that nothing else is called {self.name}",
            that=script(_NAME_IS_OURS_OR_FREE, app=self.name, home=self.home, data=self.data, comment=ACCOUNT_COMMENT),
            problem=f"app:release did not make the user, group or unit {self.name}, or {self.home} or {self.data}",
            hint="choose another APP, or move away what has that name",
        )

    def require_free_units(self, processes: str) -> None:
        """Fail if a process would take the name of someone else's unit. `processes` are words for the shell."""
        require(
            name="Require that the units of the processes are free",
            that=self.script(f"names_are_free {processes}"),
            problem=f"a process of {self.name} would take the name of a unit that app:release did not write for it",
            hint=f"rename it in PROCESSES, or remove that unit; `systemctl list-unit-files '{self.name}-*'` shows it",
        )

    def require_address(self, network: str) -> None:
        """Fail if a network is given for the output ADDRESS, and the host is not in it."""
        if network:
            require(
                name=f"Require an address in {network}",
                that=script('ip -o address show up scope global to "$network" | grep -q .', network=network),
                problem=f"the host has no address in {network}",
                hint="correct NETWORK; `ip address` lists what the host has",
            )

    def require_port(self, port: str) -> None:
        """Fail if the active release has another port. A proxy knows only that one until a roll has ended."""
        active = output(self.script("port_of active"))
        require(
            name="Require the port that the proxy knows",
            that=active in ("", port),
            problem=f"a roll cannot move {self.name} from port {active} to {port} without losing requests",
            hint="keep the port, or accept a short outage: run app:release or app:rollback alone, then caddy:proxy",
        )

    def conclude(self, first: str = ":", **values: str) -> None:
        """Run `first`, and have the script `run` and the status follow the active release. That is no change."""
        _take_note(name="Note what is active", command=self.script(f"{first}\nconclude", **values))

    def switching(self, name: str, *, switch: str, switched: str, **values: str) -> AbstractContextManager[None]:
        """Return a transaction that runs `switch`, unless `switched` holds and the application is healthy.

        Only `switch` gets the values. If it fails or is cut short, the host starts what was active before.
        """
        return transaction(
            name,
            paths=[self.unit_file],
            save=self.script("save_active"),
            apply=self.script(switch, run=self.run, **values),
            applied=self.script(f"{switched} && healthy"),
            undo=self.script("restore_active"),
        )


@operation()
def _take_note(command: str) -> Commands:
    if state.is_executing:
        ok, answer = run_as_root(command)
        if not ok:
            raise OperationError(f"cannot note which release is active: {answer.output}")
    yield from ()
