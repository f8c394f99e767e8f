"""Install a small base of tools."""

from cubekit.apt import packages
from cubekit.login import become_root
from pyinfra.context import host

become_root()
packages(
    name="Install the base tools",
    names=["ca-certificates", "curl", "git", "gnupg", "less", "rsync", "unzip", "xz-utils"],
    update=host.data.UPDATE,
)
