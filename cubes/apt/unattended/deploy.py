"""Install security updates every day."""

import re

from cubekit.apt import packages
from cubekit.login import become_root
from cubekit.shell import words
from pyinfra.context import host
from pyinfra.operations import files, systemd
from unattended_file import SETTINGS


def expression(pattern: str) -> str:
    """Return a regular expression for whole names. unattended-upgrades matches from the start only."""
    return re.sub(r"[+.]", r"[\g<0>]", pattern).replace("*", ".*") + "$"


become_root()
packages(name="Install unattended-upgrades", names=["unattended-upgrades"])
files.template(
    name="Turn the daily updates on",
    src="settings.j2",
    dest=SETTINGS,
    mode="644",
    create_remote_dir=False,
    reboot_at=host.data.REBOOT_AT,
    skipped=[expression(pattern) for pattern in words(host.data.SKIP_PACKAGES)],
)
for timer in ("apt-daily.timer", "apt-daily-upgrade.timer"):
    systemd.service(name=f"Enable and start {timer}", service=timer, enabled=True)
