"""Where a backup keeps its files."""

from cubekit.own_units import require_own_timer

MARK = "# Written by the cube backup:restic."


class Backup:
    """The paths of one backup on its host."""

    def __init__(self, name: str) -> None:
        self.name = f"restic-{name}"
        self.tag = f"nopy-{name}"
        self.folder = f"/etc/nopy-backup/{name}"
        self.environment = f"{self.folder}/env"
        self.program = f"{self.folder}/run"
        # restic itself, with the repository and its password.
        self.restic = f"/usr/local/sbin/{self.name}"
        self.dumps = f"/var/backups/{self.name}"
        self.cache = f"/var/cache/{self.name}"
        self.service, self.timer = f"{self.name}.service", f"{self.name}.timer"

    def require_own_name(self) -> None:
        """Fail if an administrator's own units or command have the name."""
        require_own_timer(self.name, mark=MARK, variable="BACKUP", other=self.restic)
