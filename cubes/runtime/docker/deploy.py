"""Install Docker from its makers' repository."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import distribution, packages, repository
from cubekit.shell import require, words
from cubekit.systemd import service
from cubekit.users import join_groups, require_user

system = distribution()
users = words(host.data.USERS)

require(
    name="Require the expected distribution",
    that=host.data.DISTRO in ("", "auto", system.name),
    problem=f"DISTRO is {host.data.DISTRO}, but the host runs {system.name} {system.release}",
    hint="set DISTRO=auto",
)
for user in users:
    require_user(user)

url = f"https://download.docker.com/linux/{system.name}"
repository(
    "docker",
    url=url,
    suite=f"{system.release} stable",
    key_url=f"{url}/gpg",
    key_path="/etc/apt/keyrings/docker.asc",
)
packages(
    name="Install Docker",
    names=[
        "docker-ce",
        "docker-ce-cli",
        "containerd.io",
        "docker-buildx-plugin",
        "docker-compose-plugin",
    ],
)
service("docker")
for user in users:
    join_groups(user, ["docker"])
