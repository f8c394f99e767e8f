"""Ship a release of an application, and switch to it.

All is staged in /opt/APP/next, and the switch happens whenever that differs from what
is active. So a run that was cut short at any point is finished by the next.
"""

from cubekit.apt import packages
from cubekit.files import edit_file
from cubekit.login import become_root, run_as_root
from cubekit.releases import ACCOUNT_COMMENT, Application
from cubekit.shell import Commands, ensure, require, script, succeeds
from cubekit.users import find_account
from cubekit.values import environment_file, items
from pyinfra.api.operation import operation
from pyinfra.context import host, state
from pyinfra.operations import files, server, systemd
from shipping import ship
from source import Source

ACTIVATE = """
    since=$(date '+%F %T.%6N')
    why=$(activate_staged 2>&1) && exit
    journalctl --sync
    journalctl -q -o cat --since "$since" -u "$app.service" | tail -n 14 # with the rest, it fits nopy's report
    echo "$why"
    echo "mend the release, or correct COMMAND, PORT or HEALTH_URL; journalctl -u $app has its whole log"
    exit 1
"""
# The first line of an environment file that holds secrets.
WITH_SECRETS = "# With SECRET_ENV"
HAS_NO_SECRETS = '! head -qn 1 "$home/active/env" "$home/next/env" | grep -qxF "$mark"'

app = Application(host.data.APP, host.data.HEALTH_TIMEOUT)
source = Source(host.data.SOURCE, items(host.data.EXCLUDE))
activate: bool = host.data.ACTIVATE
command: str = host.data.COMMAND.replace("\r\n", "\n")
health: str = host.data.HEALTH_URL
secrets: dict[str, str] | None = host.data.SECRET_ENV
heading = f"{WITH_SECRETS}\n" if secrets else ""
environment = heading + environment_file({**host.data.ENV, **(secrets or {}), "PORT": host.data.PORT})
staged = f"{app.home}/next"


@operation()
def write_unit(switched: str) -> Commands:
    """Write the unit. One that starts sh stays until the next switch, so that the new shell alone restarts nothing."""
    stays = f'grep -qs "^ExecStart=/bin/sh " "$unit" && {switched} && healthy'
    if not succeeds(app.script(stays, unit=app.unit_file)):
        yield from files.template._inner(src="unit.service.j2", dest=app.unit_file, mode="644", app=app)


@operation()
def end_attempt() -> Commands:
    """Note that the deploy has come this far, which by itself is no change."""
    if state.is_executing:
        run_as_root(app.script("end_attempt"))
    yield from ()


become_root()
app.require_own_name()
if activate and not state.check_for_changes:
    run_as_root(app.script("begin_attempt"))
release = source.name()

if secrets is None:
    require(
        name="Require that no secret would be lost",
        that=app.script(HAS_NO_SECRETS, mark=WITH_SECRETS),
        problem=f"{app.name} has secrets, and SECRET_ENV is not given",
        hint="give them again in NOPY_SECRET_SECRET_ENV, or set it to {} once to take them away",
    )
if network := host.data.NETWORK:
    require(
        name=f"Require an address in {network}",
        that=script('ip -o address show up scope global to "$network" | grep -q .', network=network),
        problem=f"the host has no address in {network}",
        hint="correct NETWORK; `ip address` lists what the host has",
    )
packages(name="Install curl", names=["curl"])
if not find_account(app.name):
    server.user(
        name=f"Add the user {app.name}",
        user=app.name,
        system=True,
        comment=ACCOUNT_COMMENT,
        home=app.data,
        ensure_home=False,
        shell="/usr/sbin/nologin",
    )
files.directory(name=f"Create {app.data}", path=app.data, user=app.name, group=app.name, mode="750")
files.directory(name=f"Create {app.home}", path=app.home, mode="755")
files.directory(name="Create the folder of releases", path=f"{app.home}/releases", group=app.name, mode="750")
files.directory(name="Create the folder for staging", path=staged, mode="755")
files.link(name="Link to the active release", path=f"{app.home}/current", target="active/release")
files.template(name="Write the script for one-off commands", src="run.j2", dest=f"{app.home}/run", mode="755", app=app)

ship(name=f"Ship the release {release}", source=source, home=app.home, release=release)
health_url = f"http://127.0.0.1:{host.data.PORT}{health}" if health.startswith("/") else health
staging = [
    files.link(name="Stage the release", path=f"{staged}/release", target=f"{app.home}/releases/{release}"),
    edit_file(name="Stage the command", path=f"{staged}/start", content=f"{command}\n", mode="644"),
    edit_file(name="Stage the health URL", path=f"{staged}/health", content=f"{health_url}\n", mode="644"),
    edit_file(name="Stage the environment", path=f"{staged}/env", content=environment, mode="600", secret=True),
]

if activate:
    # A check stages nothing, so the host cannot tell it what would follow.
    would_differ = state.check_for_changes and any(step.will_change for step in staging)
    switched = "false" if would_differ else "staged_is_active"
    with app.switching(f"Switch to the release {release}", switch=ACTIVATE, switched=switched):
        write_unit(name="Write the unit", switched=switched)
    end_attempt(name="Note that the release is active")
    systemd.service(name=f"Start {app.name} at boot", service=app.unit, enabled=True)
ensure(
    name="Delete old releases",
    do=app.script('prune "$keep"', keep=str(host.data.KEEP)),
    unless=app.script('[ -z "$(surplus "$keep")" ]', keep=str(host.data.KEEP)),
)
