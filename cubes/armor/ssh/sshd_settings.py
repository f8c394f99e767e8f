"""Where the settings are, and how sshd gets to know of a change."""

from contextlib import AbstractContextManager

from cubekit.login import Login
from cubekit.shell import script
from cubekit.transaction import transaction

CONFIG = "/etc/ssh/sshd_config"
SETTINGS = f"{CONFIG}.nopy"
INCLUDE = f"Include {SETTINGS}"

# A reload returns before sshd listens again, and the next login would find the port
# closed. A restart waits for that, and keeps open sessions just the same.
RESTART = """
    mkdir -p /run/sshd
    sshd -t
    touch "$record/restarted"
    systemctl reset-failed ssh.service || true
    systemctl try-restart ssh.service
"""
UNDO = """
    [ -e "$record/restarted" ] || exit 0
    systemctl -q is-failed ssh.service && action=restart || action=try-restart
    systemctl reset-failed ssh.service || true
    systemctl $action ssh.service
"""


def restarting(login: Login, hint: str) -> AbstractContextManager[None]:
    """Return a transaction that restarts sshd, and stays only if a fresh login then works."""
    return transaction(
        "Restart sshd",
        paths=[CONFIG, SETTINGS],
        apply=script(RESTART),
        undo=script(UNDO),
        keep_login=login,
        hint=hint,
    )
