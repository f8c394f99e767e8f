from pyinfra.context import host
from pyinfra.operations import apt

apt.packages(name="Install packages", packages=host.data.PACKAGES.replace(",", " ").split())
