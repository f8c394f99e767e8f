"""Run a command on a schedule."""

import re

from cubekit.files import edit_file
from cubekit.login import become_root
from cubekit.own_units import reload_timer, require_schedule
from cubekit.shell import require, script
from cubekit.transaction import transaction
from cubekit.users import require_user
from cubekit.values import environment_file
from pyinfra.context import host
from pyinfra.operations import systemd
from timer_files import MARK, own_files

become_root()
name: str = host.data.TIMER
user: str = host.data.USER
command: str = host.data.COMMAND.replace("\r\n", "\n").strip()
schedule: str = host.data.SCHEDULE
variables: str | None = host.data.TIMER_ENV

require_user(user)
paths = own_files(name)
require_schedule(schedule)
require(
    name="Require a command that bash can read",
    that=script('bash --norc -n -c -- "$command"', command=command),
    problem="COMMAND has a syntax error",
    hint="try it with `bash -n`",
)

# The command has a file of its own, since systemd would give a meaning to its % and $.
service = f"""{MARK}
[Unit]
Description=The command of {name}.timer
Wants=network-online.target
After=network-online.target

[Service]
Type=oneshot
User={user}
WorkingDirectory={host.data.WORKING_DIR or "-~"}
EnvironmentFile=-{paths.environment}
SyslogIdentifier={name}
ExecStart=/bin/bash --norc -eo pipefail {paths.command}
"""
timer = f"""{MARK}
[Timer]
OnCalendar={schedule}
RandomizedDelaySec={host.data.RANDOM_DELAY or 0}
AccuracySec=1s
Persistent=true

[Install]
WantedBy=timers.target
"""

reload = reload_timer(f"{name}.timer")
with transaction(f"Load {name}.timer", paths=paths, apply=reload, undo=reload):
    edit_file(name="Write the command", path=paths.command, content=f"{command}\n", mode="644")
    if variables is not None:
        values = environment_file(dict(re.findall(r"(?m)^(\w+)=(.*)", variables)))
        edit_file(name="Write its variables", path=paths.environment, content=values, mode="600", secret=True)
    edit_file(name="Write the service", path=paths.service, content=service, mode="644")
    edit_file(name="Write the timer", path=paths.timer, content=timer, mode="644")
systemd.service(name=f"Enable and start {name}.timer", service=f"{name}.timer", enabled=True)
