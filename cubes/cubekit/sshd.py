"""The SSH server."""

from .shell import Shell, ssh_connection

_PORTS = """
    sshd -T 2>/dev/null | sed -n 's/^listenaddress .*://Ip'
    if systemctl -q is-active ssh.socket; then
        systemctl show --value -p Listen ssh.socket | sed -n 's/.*:\\([0-9]*\\) (Stream)$/\\1/p'
    fi
"""


def listening_ports() -> list[str]:
    """Return the port of this connection, and those of sshd's configuration and socket unit."""
    return sorted({*Shell(_PORTS).output().split(), ssh_connection().server_port} - {""})
