"""Add a user."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.shell import Shell, ensure, require, words
from cubekit.users import authorize, join_groups, public_keys, require_groups, set_password

# "*" matches no password. The usual "!" would also bar keys on an sshd without PAM.
ADD = """
    if getent group "$account" >/dev/null; then group="--gid $account"; else group=--user-group; fi
    useradd --create-home --shell "$shell" --password '*' $group "$account"
"""

user: str = host.data.USER
shell: str = host.data.LOGIN_SHELL
groups = words(host.data.GROUPS)

keys = public_keys(host.data.PUBKEY)
require_groups([group for group in groups if group != user])
if shell:
    require(
        name=f"Require the shell {shell}",
        that=Shell('test -f "$shell" && test -x "$shell"', shell=shell),
        problem=f"there is no shell {shell}",
        hint="install it first, with apt:install",
    )

ensure(
    name=f"Add the user {user}",
    do=Shell(ADD, account=user, shell=shell or "/bin/bash"),
    unless=Shell('getent passwd "$account"', account=user),
)
if shell:
    ensure(
        name=f"Set the shell of {user}",
        do=Shell('usermod --shell "$shell" "$account"', account=user, shell=shell),
        unless=Shell('test "$(getent passwd "$account" | cut -d: -f7)" = "$shell"', account=user, shell=shell),
    )
join_groups(user, groups)
if keys:
    authorize(user, keys)
# Last, because it may be the password that sudo is being given.
if host.data.PASSWORD:
    set_password(user, host.data.PASSWORD)
