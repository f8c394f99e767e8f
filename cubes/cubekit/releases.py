"""Where app:release keeps an application, and how it and app:rollback switch between releases."""

from contextlib import AbstractContextManager
from pathlib import Path

from .own_units import unit_file
from .shell import require, script
from .transaction import transaction

_FUNCTIONS = Path(__file__).with_name("releases.sh").read_text()

# The account is made first and removed last, so its comment tells whose the name is.
ACCOUNT_COMMENT = "Application of nopy"
_NAME_IS_OURS_OR_FREE = """
    [ "$(getent passwd "$app" | cut -d : -f 5)" != "$comment" ] || exit 0
    if getent passwd "$app" || getent group "$app" || [ -e "$home" ] || [ -e "$data" ]; then exit 1; fi
    [ "$(systemctl show --value -p LoadState "$app.service")" = not-found ]
"""


class Application:
    """The paths of an application on its host. `timeout` is the seconds that it has to become healthy."""

    def __init__(self, name: str, timeout: int = 0) -> None:
        self.name, self.timeout = name, timeout
        self.home = f"/opt/{name}"
        self.data = f"/var/lib/{name}"
        self.unit = f"{name}.service"
        self.unit_file = unit_file(self.unit)

    def script(self, commands: str, **values: str) -> str:
        """Return a script that has the functions of releases.sh."""
        return script(f"{_FUNCTIONS}\n{commands}", app=self.name, home=self.home, timeout=str(self.timeout), **values)

    def require_own_name(self) -> None:
        """Fail if the name is that of someone else's account, unit or folder, such as ssh or postgresql."""
        require(
            name=f"Require that nothing else is called {self.name}",
            that=script(_NAME_IS_OURS_OR_FREE, app=self.name, home=self.home, data=self.data, comment=ACCOUNT_COMMENT),
            problem=f"app:release did not make the user, group or unit {self.name}, or {self.home} or {self.data}",
            hint="choose another APP, or move away what has that name",
        )

    def switching(self, name: str, *, switch: str, switched: str, **values: str) -> AbstractContextManager[None]:
        """Return a transaction that runs `switch`, unless `switched` holds and the application is healthy.

        If `switch` fails or is cut short, the host starts the version that was active before.
        """
        return transaction(
            name,
            paths=[self.unit_file],
            save=self.script("save_active"),
            apply=self.script(switch, **values),
            applied=self.script(f"{switched} && healthy", **values),
            undo=self.script("restore_active"),
        )
