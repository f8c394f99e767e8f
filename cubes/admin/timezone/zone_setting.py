"""Setting the time zone, and where the host notes the one that it had before the first change."""

from cubekit.shell import ensure, script

NOTE = "/var/lib/nopy/former-timezone"
# Without a link to a zone this prints a path.
PRESENT = "readlink -f /etc/localtime | sed 's|.*/zoneinfo/||'"

_SET = """
    if command -v timedatectl >/dev/null; then
        timedatectl set-timezone "$zone"
    else
        ln -sf "/usr/share/zoneinfo/$zone" /etc/localtime
        echo "$zone" >/etc/timezone
    fi
"""


def set_zone(name: str, zone: str) -> None:
    """Set the zone. Older releases of pyinfra have no `server.timezone`."""
    ensure(name=name, do=script(_SET, zone=zone), unless=script(f'[ "$({PRESENT})" = "$zone" ]', zone=zone))
