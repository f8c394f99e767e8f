"""No longer run a command on a schedule."""

from cubekit.files import remove_file
from cubekit.login import become_root
from cubekit.shell import ensure, script
from cubekit.transaction import transaction
from pyinfra.context import host
from pyinfra.operations import files, systemd
from timer_files import own_files

# A service that has failed would stay in systemd's lists.
STOP = 'systemctl stop -- "$unit"; systemctl reset-failed -- "$unit" 2>/dev/null || true'
STOPPED = '[ "$(systemctl show --value -p ActiveState -- "$unit")" = inactive ]'
RELOAD = "systemctl daemon-reload"

become_root()
name: str = host.data.TIMER
paths = own_files(name)
service = f"{name}.service"

systemd.service(name=f"Stop and disable {name}.timer", service=f"{name}.timer", running=False, enabled=False)
ensure(name=f"Stop {service}", do=script(STOP, unit=service), unless=script(STOPPED, unit=service))
with transaction(f"Forget {name}.timer", paths=paths, apply=RELOAD, undo=RELOAD):
    for path in paths:
        remove_file(name=f"Remove {path}", path=path, secret=path == paths.environment)
files.file(name="Forget when it last ran", path=f"/var/lib/systemd/timers/stamp-{name}.timer", present=False)
