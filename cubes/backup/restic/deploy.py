"""Back up folders and database dumps with restic, on a timer."""

import posixpath
import shlex
from pathlib import Path

from cubekit.apt import packages
from cubekit.files import edit_file
from cubekit.login import become_root
from cubekit.own_units import reload_timer, require_schedule, unit_file
from cubekit.shell import output, require, script, warn, words
from cubekit.transaction import transaction
from cubekit.values import environment_file, items
from jinja2 import Template
from layout import Backup
from pyinfra.context import host
from pyinfra.operations import files, systemd

# restic tries a repository that it cannot reach for a quarter of an hour. `init` never touches one that exists.
OPENS = 'timeout 60 "$restic" cat config --no-lock >/dev/null'
OPEN_OR_CREATE = f"""
    complaint=$({OPENS} 2>&1) && exit
    failure=$(timeout 60 "$restic" init 2>&1) && exit
    printf '%s\\n' "$complaint" "$failure" "cannot open or create the repository $repository"
    echo "check REPOSITORY, REPOSITORY_ENV and RESTIC_PASSWORD; to change the password, first run: $restic key passwd"
    exit 1
"""
COVERED = 'sed -n "s/^# It covers //p" "$program" 2>/dev/null || true'
HAS_DATABASE = """
    cd /
    runuser -u postgres -- psql -XqAt -d "$database" -c 'select 1'
"""

backup = Backup(host.data.BACKUP)
repository: str = host.data.REPOSITORY
# With a slash at its end, a link would not be seen to be one.
paths = [posixpath.normpath(path) for path in items(host.data.PATHS)]
databases = words(host.data.DATABASES)
excludes = [*items(host.data.EXCLUDE_PATHS), backup.cache, *([repository] if repository.startswith("/") else [])]
covered = [*paths, *(f"the database {database}" for database in databases)]
retention = {
    "last": host.data.KEEP_LAST,
    "daily": host.data.KEEP_DAILY,
    "weekly": host.data.KEEP_WEEKLY,
    "monthly": host.data.KEEP_MONTHLY,
}
environment = {
    "RESTIC_CACHE_DIR": backup.cache,
    **(host.data.REPOSITORY_ENV or {}),
    "RESTIC_REPOSITORY": repository,
    "RESTIC_PASSWORD": host.data.RESTIC_PASSWORD,
}
program = Template(Path("run.j2").read_text(), keep_trailing_newline=True).render(
    backup=backup,
    covered=covered,
    paths=shlex.join(paths),
    databases=shlex.join(databases),
    excludes=shlex.join(f"--exclude={pattern}" for pattern in excludes),
    retention=" ".join(f"--keep-{period} {count}" for period, count in retention.items()),
)

become_root()
backup.require_own_name()
former = output(script(COVERED, program=backup.program)).splitlines()
dropped = [item for item in former if not any(Path(item).is_relative_to(wider) for wider in covered)]
require(
    name="Require that no other backup is replaced",
    that=not former or dropped != former,
    problem=f"the backup {host.data.BACKUP} is that of {', '.join(former)}, which would no longer be backed up",
    hint="give this one another name with BACKUP, add those to it, or uninstall that one first",
)
if dropped and dropped != former:
    warn(f"no longer backing up {', '.join(dropped)}")
require_schedule(host.data.SCHEDULE)
for path in paths:
    require(
        name=f"Require {path}",
        that=script('test -e "$path"', path=path),
        problem=f"there is no {path} to back up",
        hint="correct PATHS, or first deploy what creates it",
    )
for database in databases:
    require(
        name=f"Require the database {database}",
        that=script(HAS_DATABASE, database=database),
        problem=f"there is no database {database} to back up, or PostgreSQL is not running",
        hint="correct DATABASES, or run db:postgres:database first",
    )
packages(name="Install restic", names=["restic", "ca-certificates"])

files.directory(name=f"Create {backup.folder}", path=backup.folder, mode="700")
files.template(name=f"Write {backup.restic}", src="restic.j2", dest=backup.restic, mode="755", backup=backup)
# Settings that do not open the repository never replace ones that do.
with transaction(
    "Open or create the repository",
    paths=[backup.environment],
    apply=script(OPEN_OR_CREATE, restic=backup.restic, repository=repository),
    applied=script(OPENS, restic=backup.restic),
):
    edit_file(
        name="Store the password",
        path=backup.environment,
        content=environment_file(environment),
        mode="600",
        secret=True,
    )

# A backup may be running, so its script is replaced and not written in place.
edit_file(name="Say what to back up", path=backup.program, mode="700", content=program)
units = {"backup.service.j2": unit_file(backup.service), "backup.timer.j2": unit_file(backup.timer)}
reload = reload_timer(backup.timer)
with transaction("Start the timer", paths=list(units.values()), apply=reload, undo=reload):
    for template, path in units.items():
        files.template(name=f"Write {path}", src=template, dest=path, mode="644", backup=backup)
systemd.service(name="Start the timer at boot", service=backup.timer, enabled=True)
