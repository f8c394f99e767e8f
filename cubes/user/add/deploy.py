"""Add a user."""

from cubekit.login import become_root
from cubekit.shell import ensure, require, script, words
from cubekit.users import (
    authorize,
    changing_account,
    find_account,
    join_groups,
    public_keys,
    require_groups,
    set_password,
)
from kept_home import GIVE_BACK, kept_home, settle_kept_home
from pyinfra.context import host
from pyinfra.operations import server

# server.user quotes a home only in newer releases of pyinfra. The star matches no
# password, and the usual "!" would also bar keys on an sshd without PAM.
ADD = """
    ! getent group "$user" >/dev/null || set -- -g "$user"
    useradd -m -d "$home" -s "$shell" -p "*" "$@" -- "$user"
"""

login = become_root()
user: str = host.data.USER
shell: str = host.data.LOGIN_SHELL
password: str | None = host.data.PASSWORD
groups = words(host.data.GROUPS)
account = find_account(user)

keys = public_keys(host.data.PUBKEY)
require_groups([group for group in groups if group != user])
if not account and user not in groups:
    require(
        name=f"Require that there is no group {user}",
        that=script('! getent group "$name"', name=user),
        problem=f"there is a group {user}, and the new user would get all that it may do",
        hint="choose another USER, or name that group in GROUPS",
    )
if shell:
    require(
        name=f"Require the shell {shell}",
        that=script('test -f "$shell" && test -x "$shell"', shell=shell),
        problem=f"there is no shell {shell}",
        hint="install it first, with apt:install",
    )

with changing_account(user, login, password):
    if not account:
        home = kept_home(user) or f"/home/{user}"
        ensure(
            name=f"Add the user {user}",
            do=script(ADD, user=user, home=home, shell=shell or "/bin/bash"),
            unless=script('getent passwd "$user"', user=user),
        )
    elif shell and shell != account.shell:
        server.user(name=f"Set the shell of {user}", user=user, shell=shell, ensure_home=False)
    settle_kept_home(f"Give {user} the home that a removal kept", user, GIVE_BACK)
    join_groups(user, groups)
    if keys:
        authorize(user, keys, secret=bool(password))
    if password:
        set_password(user, password)
