"""Where a backup keeps its files."""


class Backup:
    """The paths of one backup on its host."""

    def __init__(self, name: str) -> None:
        self.tag = f"nopy-{name}"
        self.folder = f"/etc/nopy-backup/{name}"
        self.environment = f"{self.folder}/env"
        self.program = f"{self.folder}/run"
        # restic itself, with the repository and its password.
        self.restic = f"/usr/local/sbin/restic-{name}"
        self.dumps = f"/var/backups/restic-{name}"
        self.cache = f"/var/cache/restic-{name}"
        self.service, self.timer = f"restic-{name}.service", f"restic-{name}.timer"
