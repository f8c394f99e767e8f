"""Stop backing up. The snapshots stay, and so does the command that restores them, unless they are to be purged."""

from cubekit.login import become_root
from cubekit.own_units import remove_unit
from cubekit.shell import ensure, keeping, require, script
from layout import Backup
from pyinfra.context import host
from pyinfra.operations import files

# Other hosts and backups may share the repository.
FORGET = """
    snapshots=$("$restic" snapshots --tag "$tag" --host "$(uname -n)" --compact)
    ids=$(echo "$snapshots" | grep -oE '^[0-9a-f]{8} ' || true)
    "$restic" unlock
    [ -z "$ids" ] || "$restic" forget $ids
    "$restic" prune
    rm "$environment"
"""
IS_ITS_REPOSITORY = """
    [ -e "$environment" ] || exit 0
    . "$environment"
    [ "${RESTIC_REPOSITORY%/}" = "${repository%/}" ]
"""

backup = Backup(host.data.BACKUP)

become_root()
backup.require_own_name()
if host.data.PURGE:
    require(
        name="Require that REPOSITORY is where the backup goes",
        that=script(IS_ITS_REPOSITORY, environment=backup.environment, repository=host.data.REPOSITORY),
        problem=f"refusing to delete snapshots: this backup does not go to {host.data.REPOSITORY}",
        hint=f"check BACKUP and REPOSITORY; {backup.environment} names the one in use",
    )
remove_unit(backup.timer)
remove_unit(backup.service)
files.file(name=f"Delete {backup.program}", path=backup.program, present=False)
if host.data.PURGE:
    ensure(
        name="Delete the snapshots of this backup",
        do=script(FORGET, restic=backup.restic, tag=backup.tag, environment=backup.environment),
        unless=script('[ ! -e "$environment" ]', environment=backup.environment),
    )
    files.file(name=f"Delete {backup.restic}", path=backup.restic, present=False)
    for folder in (backup.folder, backup.cache):
        files.directory(name=f"Delete {folder}", path=folder, present=False)
else:
    keeping(f"the backup, which {backup.restic} restores")
