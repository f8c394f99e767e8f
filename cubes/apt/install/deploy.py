"""Install packages with apt."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.shell import words

packages(
    name="Install the packages",
    names=words(host.data.PACKAGES),
    update=host.data.UPDATE,
    recommends=host.data.RECOMMENDS,
)
