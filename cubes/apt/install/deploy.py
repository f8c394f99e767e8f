"""Install packages with apt."""

from cubekit.apt import packages
from cubekit.login import become_root
from cubekit.shell import words
from pyinfra.context import host

become_root()
packages(
    name="Install the packages",
    names=words(host.data.PACKAGES),
    update=host.data.UPDATE,
    recommends=host.data.RECOMMENDS,
)
