"""Stop an application, and delete its releases and its environment."""

from cubekit.login import become_root
from cubekit.own_units import remove_unit
from cubekit.releases import Application
from cubekit.shell import keeping, output
from pyinfra.context import host
from pyinfra.operations import files, server

app = Application(host.data.APP)

become_root()
app.require_own_name()
for name in output(app.script("installed")).split():
    remove_unit(f"{app.name}-{name}.service")
remove_unit(app.unit)
files.file(name="Take it out of the host's status", path=app.status_note, present=False)
files.directory(name=f"Delete {app.home}", path=app.home, present=False)
if host.data.PURGE:
    files.directory(name=f"Delete {app.data}", path=app.data, present=False)
    server.user(name=f"Remove the user {app.name}", user=app.name, present=False)
else:
    keeping(f"{app.data} with its user")
