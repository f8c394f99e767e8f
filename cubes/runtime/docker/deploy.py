"""Install Docker from its makers' repository."""

from cubekit.apt import distribution, packages, repository
from cubekit.login import become_root
from cubekit.shell import require, words
from cubekit.users import changing_account, join_groups, require_user
from docker_source import KEY_PATH, PACKAGES
from pyinfra.context import host
from pyinfra.operations import systemd

login = become_root()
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
    key_path=KEY_PATH,
)
packages(name="Install Docker", names=PACKAGES)
systemd.service(name="Enable and start Docker", service="docker", enabled=True)
for user in users:
    with changing_account(user, login):
        join_groups(user, ["docker"])
