"""Remove Docker."""

from cubekit.apt import remove_packages, remove_repository, require_removable
from cubekit.login import become_root
from cubekit.shell import ensure, require, script, words
from cubekit.users import changing_account, leave_groups
from docker_source import KEY_PATH, PACKAGES
from pyinfra.context import host

DATA = {"dockerd": "/var/lib/docker", "containerd": "/var/lib/containerd"}
# The folder itself may be a disk of its own.
DELETE = """
    find -H "$folder" -mindepth 1 -maxdepth 1 -exec rm -rf --one-file-system -- {} +
    rmdir -- "$folder" 2>/dev/null || true
"""

login = become_root()
require_removable(name="Require that no other package would go", names=PACKAGES)
for user in words(host.data.USERS):
    with changing_account(user, login):
        leave_groups(user, ["docker"])
# The socket would outlive its package.
ensure(
    name="Stop Docker's socket",
    do="systemctl stop docker.socket",
    unless="! { systemctl -q is-active docker.socket && dpkg-query -L docker-ce | grep -q docker.socket; }",
)
remove_packages(name="Remove Docker", names=PACKAGES, purge=host.data.PURGE)
remove_repository("docker", key_path=KEY_PATH)

if host.data.PURGE:
    for program, folder in DATA.items():
        require(
            name=f"Require that no other {program} is left",
            that=script('! command -v "$program"', program=program),
            problem=f"refusing to delete {folder}: a {program} that this cube did not install may use it",
            hint="remove that one first, or leave PURGE out",
        )
        ensure(
            name=f"Delete {folder}",
            do=script(DELETE, folder=folder),
            unless=script('test -z "$(ls -A "$folder/")"', folder=folder),
        )
