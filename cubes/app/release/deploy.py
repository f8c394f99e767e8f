"""Ship a release of an application, and switch to it.

All is staged in /opt/APP/next, and the switch happens whenever that differs from what
is active. So a run that was cut short at any point is finished by the next.
"""

import os
from pathlib import PurePosixPath

from cubekit.apt import packages
from cubekit.files import edit_file
from cubekit.login import become_root
from cubekit.releases import ACCOUNT_COMMENT, WITH_SECRETS, Application
from cubekit.shell import Commands, ensure, require, script, succeeds
from cubekit.users import find_account
from cubekit.values import environment_file, items
from pyinfra.api.operation import OperationMeta, operation
from pyinfra.context import host, state
from pyinfra.operations import files, server, systemd
from secret_files import SecretFiles
from shipping import ship
from source import Source

ACTIVATE = """
    since=$(date '+%F %T.%6N')
    units="-u $app.service $(processes next | sed "s/.*/-u $app-&.service/")"
    why=$(activate_staged 2>&1) && exit
    journalctl --sync
    journalctl -q -o cat --since "$since" $units | tail -n 14 # with the rest, it fits nopy's report
    echo "$why"
    echo "mend the release, or correct COMMAND, PORT or HEALTH_URL; journalctl" $units "has its whole log"
    exit 1
"""
HAS_NO_SECRETS = '! head -qn 1 "$home/active/env" "$home/next/env" | grep -qxF "$mark"'
# The staged files that only some releases have, less those that this one has.
UNLISTED = """
    unlisted() { ls "$home/next" | grep -E '^(start[.]|unit[.]|health-host$)' | grep -vxF -e "$listed"; }
"""
# As the application's user, since a link in its home may lead anywhere.
SHARED_FOLDER = 'runuser -u "$app" -- {} "$folder"'

app = Application(host.data.APP, host.data.HEALTH_TIMEOUT)
shared = {PurePosixPath(path): f"{app.data}/{PurePosixPath(path)}" for path in items(host.data.SHARED_PATHS)}
source = Source(host.data.SOURCE, items(host.data.EXCLUDE), SecretFiles(), shared)
activate: bool = host.data.ACTIVATE
processes: dict[str, str] = host.data.PROCESSES
health: str = host.data.HEALTH_URL
secrets: dict[str, str] | None = host.data.SECRET_ENV
heading = f"{WITH_SECRETS}\n" if secrets else ""
environment = heading + environment_file({**host.data.ENV, **(secrets or {}), "PORT": host.data.PORT})
staged = f"{app.home}/next"
commit = os.environ.get("NOPY_PROJECT_COMMIT", "")
# A rollback to a commit must not find changes that were never committed.
revision = f"dirty-{commit[:7]}" if commit and os.environ.get("NOPY_PROJECT_DIRTY") == "true" else commit
notes = {
    "label": host.data.LABEL or revision,
    "secrets": "".join(f"{name}\n" for name in sorted(secrets or {})),
}


@operation()
def write_unit(switched: str) -> Commands:
    """Write the unit. One that starts sh stays until the next switch, so that the new shell alone restarts nothing."""
    stays = f'grep -qs "^ExecStart=/bin/sh " "$unit" && {switched} && healthy'
    if not succeeds(app.script(stays, unit=app.unit_file)):
        yield from files.template._inner(
            src="unit.service.j2", dest=app.unit_file, mode="644", app=app, unit=app.name, start="start"
        )


def stage(what: str, file: str, text: str) -> OperationMeta:
    content = text.replace("\r\n", "\n") + "\n"
    return edit_file(name=f"Stage {what}", path=f"{staged}/{file}", content=content, mode="644")


def stage_optional_files() -> list[OperationMeta]:
    steps = {}
    if host.data.HEALTH_HOST:
        steps["health-host"] = stage("the health check's host", "health-host", host.data.HEALTH_HOST)
    for name, command in sorted(processes.items()):
        steps[f"start.{name}"] = stage(f"the command of {name}", f"start.{name}", command)
        steps[f"unit.{name}"] = files.template(
            name=f"Stage the unit of {name}",
            src="unit.service.j2",
            dest=f"{staged}/unit.{name}",
            mode="644",
            app=app,
            unit=f"{app.name}-{name}",
            start=f"start.{name}",
        )
    values = {"home": app.home, "listed": "\n".join(steps)}
    removal = ensure(
        name="Unstage what is no longer listed",
        do=script(f'{UNLISTED}cd "$home/next" && rm $(unlisted)', **values),
        unless=script(f"{UNLISTED}! unlisted", **values),
    )
    return [*steps.values(), removal]


become_root()
app.require_own_name()
release = source.name()
if host.data.BY_ROLL:
    app.require_port(host.data.PORT)
if host.data.BY_ROLL and activate and not state.check_for_changes:
    require(
        name="Require the release that the roll has shipped",
        that=app.script('[ "$(release_of next)" = "$release" ]', release=release),
        problem="SOURCE has changed since the roll shipped it, so this release has had no migration",
        hint="start the roll again",
    )
if processes:
    app.require_free_units(" ".join(processes))

if secrets is None:
    require(
        name="Require that no secret would be lost",
        that=app.script(HAS_NO_SECRETS, mark=WITH_SECRETS),
        problem=f"{app.name} has secrets, and SECRET_ENV is not given",
        hint="give them again in NOPY_SECRET_SECRET_ENV, or set it to {} once to take them away",
    )
app.require_address(host.data.NETWORK)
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
for folder in shared.values():
    ensure(
        name=f"Create {folder}",
        do=script(SHARED_FOLDER.format("mkdir -p"), app=app.name, folder=folder),
        unless=script(SHARED_FOLDER.format("test -d"), app=app.name, folder=folder),
    )

ship(name=f"Ship the release {release}", source=source, home=app.home, release=release)
health_url = f"http://127.0.0.1:{host.data.PORT}{health}" if health.startswith("/") else health
staging = [
    files.link(name="Stage the release", path=f"{staged}/release", target=f"{app.home}/releases/{release}"),
    stage("the command", "start", host.data.COMMAND),
    stage("the health URL", "health", health_url),
    edit_file(name="Stage the environment", path=f"{staged}/env", content=environment, mode="600", secret=True),
    *stage_optional_files(),
]

if activate:
    # A check stages nothing, so the host cannot tell it what would follow.
    would_differ = state.check_for_changes and any(step.will_change for step in staging)
    switched = "false" if would_differ else "staged_is_active"
    with app.switching(f"Switch to the release {release}", switch=ACTIVATE, switched=switched, **notes):
        write_unit(name="Write the unit", switched=switched)
    app.conclude("note_deploy active", **notes)
    systemd.service(name=f"Start {app.name} at boot", service=app.unit, enabled=True)
elif not host.data.BY_ROLL:
    ensure(
        name=f"Have {app.home}/run use the release",
        do=app.script("have_run_use_staged"),
        unless=app.script("run_uses_staged"),
    )
ensure(
    name="Delete old releases",
    do=app.script('prune "$keep"', keep=str(host.data.KEEP)),
    unless=app.script('[ -z "$(surplus "$keep")" ]', keep=str(host.data.KEEP)),
)
