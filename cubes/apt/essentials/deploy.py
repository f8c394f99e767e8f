"""Install a small base of tools."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.login import become_root

become_root()
packages(
    name="Install the base tools",
    names=["ca-certificates", "curl", "git", "gnupg", "less", "rsync", "unzip", "xz-utils"],
    update=host.data.UPDATE,
)
