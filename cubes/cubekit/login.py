"""Who is logged in, and who runs the operations."""

import shlex
from typing import Any, NamedTuple

from pyinfra.api.command import StringCommand
from pyinfra.api.exceptions import DeployError
from pyinfra.connectors.util import CommandOutput
from pyinfra.context import host, state

from .shell import output, script, warn

# Where the host keeps an open transaction. transaction.sh names it too.
PENDING = "/var/lib/nopy-undo/pending"

_SSHD_PORTS = """
    sshd -T 2>/dev/null | sed -n 's/^listenaddress .*://Ip'
    if systemctl -q is-active ssh.socket; then
        systemctl show --value -p Listen ssh.socket | sed -n 's/.*:\\([0-9]*\\) (Stream)$/\\1/p'
    fi
"""

# The interface with the address that was dialled, and the one that replies leave by.
# A tunnel (link type 65534) or a relay on loopback rides on the default route in turn.
_CARRIERS = """
    [ -n "$client" ] || exit 0
    device() { sed -n 's/.* dev \\([^ ]*\\).*/\\1/p'; }
    ip -o address show to "${server%%%*}" | awk '{ print $2 }'
    for name in $(ip -o route get "${client%%%*}" | device); do
        echo "$name"
        if [ "$name" = lo ] || grep -qx 65534 "/sys/class/net/$name/type"; then
            { ip -4 route show default; ip -6 route show default; } | device
        fi
    done
"""


class Login(NamedTuple):
    """The connected user, and both ends of the connection as the host sees them: empty without SSH."""

    user: str
    client: str = ""
    client_port: str = ""
    server: str = ""
    server_port: str = ""


def run_as_root(command: str, **arguments: Any) -> tuple[bool, CommandOutput]:
    """Run a command now. Unlike a fact or an operation, it may fail without failing the host."""
    arguments.setdefault("_sudo_password", host.data.get("_sudo_password"))
    return host.run_shell_command(StringCommand(command), _sudo=host.data._sudo, **arguments)


def become_root() -> Login:
    """Have all later facts and operations run as root: through sudo, unless root is logged in.

    A transaction that a cut-short run left open is undone first, so that no fact
    reports a change which the host is about to take back.
    """
    settle = "echo pending" if state.check_for_changes else f"sh {PENDING}/transaction.sh undo"
    settle = f"if [ -d {PENDING} ]; then {settle}; fi"
    # Asked without sudo, which would change the user and drop the variable.
    who = f'[ "$(id -u)" != 0 ] || {settle}; echo "$(id -un) ${{SSH_CONNECTION-}}"'
    ok, answer = host.run_shell_command(StringCommand(who))
    if not ok:
        raise DeployError(f"cannot run commands on {host.name}: {answer.output}")
    login = Login(*answer.stdout_lines[-1].split())

    host.data._sudo = login.user != "root"
    if host.data._sudo:
        ok, answer = run_as_root(settle)
        if not ok:
            raise DeployError(
                f"{login.user} cannot use sudo on {host.name}: {answer.output}\n"
                "connect as root, or as a user who may use sudo"
            )
    if "pending" in answer.stdout_lines:
        warn("the host is about to undo a change that an earlier run left unfinished")
    return login


def as_user(user: str) -> dict[str, Any]:
    """Return the arguments with which a fact or an operation runs as a user, in that user's home.

    `_sudo_user` needs sudo even for root, and `_su_user` a user with a login shell.
    """
    shell = ["runuser", "-u", user, "--", "sh", "-c", 'cd && exec sh "$@"', "sh"]
    if state.check_for_changes:
        # A user whom an earlier cube has yet to add has no files.
        shell = ["sh", "-c", '! id "$0" >/dev/null 2>&1 || exec "$@"', user, *shell]
    return {"_shell_executable": shlex.join(shell)}


def ssh_ports(login: Login) -> list[str]:
    """Return the port of this connection, and those of sshd's configuration and socket unit."""
    return sorted({*output(script(_SSHD_PORTS)).split(), login.server_port} - {""})


def carriers(login: Login) -> list[str]:
    """Return the network interfaces that carry this connection."""
    return output(script(_CARRIERS, client=login.client, server=login.server)).split()
