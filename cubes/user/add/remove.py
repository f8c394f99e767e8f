"""Remove a user."""

from cubekit.files import remove_file
from cubekit.login import become_root
from cubekit.shell import keeping, output, require, script
from cubekit.users import find_account, sudoers_file
from kept_home import DELETE, SEAL, about_home, settle_kept_home
from pyinfra.context import host
from pyinfra.operations import server

IS_ORDINARY = """
    first=$(awk '$1 == "UID_MIN" { print $2 }' /etc/login.defs)
    uid=$(id -u "$account")
    [ "$uid" -ge "${first:-1000}" ] && [ "$uid" != 65534 ]
"""
# A user's own systemd and its helpers stay for a while after a logout, or for good if it lingers.
PROGRAMS = """
    ps -u "$account" -o unit:80=,uunit:80=,comm= |
        awk '$1 !~ /^user@/ || $2 !~ /^(-$|init.scope|dbus|gpg-agent|dirmngr|ssh-agent)/ { print $3 }' | sort -u
"""
END_OWN_SYSTEMD = """
    [ -d /run/systemd/system ] || exit 0
    [ ! -e "/var/lib/systemd/linger/$account" ] || loginctl disable-linger "$account"
    systemctl stop "user@$(id -u "$account").service"
"""

login = become_root()
user: str = host.data.USER

if account := find_account(user):
    require(
        name=f"Require that {user} is not the connected user",
        that=user != login.user,
        problem=f"refusing to remove {user}: that would lock you out",
        hint="connect as another user",
    )
    require(
        name=f"Require that {user} is no system account",
        that=script(IS_ORDINARY, account=user),
        problem=f"refusing to remove {user}: it is a system account, which this cube does not add",
        hint="remove the package or the cube that brought it",
    )
    programs = output(script(PROGRAMS, account=user)).split()
    require(
        name=f"Require that {user} runs nothing",
        that=not programs,
        problem=f"{user} still runs {', '.join(programs)}",
        hint=f"stop the user's services, and end the sessions with `loginctl terminate-user {user}`",
    )
    server.shell(name=f"Stop the systemd of {user}", commands=script(END_OWN_SYSTEMD, account=user))
    server.shell(name=f"Close the home of {user} to all but root", commands=about_home(user, SEAL))
    server.user(name=f"Remove the user {user}", user=user, present=False)
    if not host.data.PURGE:
        keeping(f"the home {account.home}")

# The next user of this name would have it.
remove_file(name=f"Remove the sudo rule of {user}", path=sudoers_file(user))
if host.data.PURGE:
    settle_kept_home(f"Delete the home of {user}", user, DELETE)
