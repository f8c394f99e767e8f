"""Accounts, their groups and their keys."""

from .files import appended, file
from .shell import Shell, ensure, require

# Hashes the candidate with the stored salt. Every Debian system has perl-base.
_PASSWORD_MATCHES = """
    perl -e 'chomp($word = <STDIN>); $hash = (getpwnam $ARGV[0])[1];
        exit !($hash && crypt($word, $hash) eq $hash)' "$account"
"""


def require_user(user: str) -> None:
    """Fail unless the user exists."""
    require(
        name=f"Require the user {user}",
        that=Shell('getent passwd "$account"', account=user),
        problem=f"there is no user {user}",
        hint="check the spelling, or run user:add first",
    )


def require_groups(groups: list[str]) -> None:
    """Fail unless the groups exist."""
    for group in groups:
        require(
            name=f"Require the group {group}",
            that=Shell('getent group "$group"', group=group),
            problem=f"there is no group {group}",
            hint="check the spelling, or first install what brings the group",
        )


def join_groups(user: str, groups: list[str]) -> None:
    """Add the user to groups, and keep those that they are in."""
    for group in groups:
        ensure(
            name=f"Add {user} to the group {group}",
            do=Shell('usermod --append --groups "$group" "$account"', account=user, group=group),
            unless=Shell('id -nG "$account" | tr " " "\\n" | grep -qxF "$group"', account=user, group=group),
        )


def set_password(user: str, password: str) -> None:
    """Have the host hash a password, unless the stored hash matches it."""
    ensure(
        name=f"Set the password of {user}",
        do=Shell("chpasswd", stdin=f"{user}:{password}"),
        unless=Shell(_PASSWORD_MATCHES, stdin=password, account=user),
    )


def ssh_folder(user: str) -> None:
    """Make sure that the user has a private ~/.ssh."""
    ensure(
        name=f"Create the SSH folder of {user}",
        do=Shell("mkdir -p .ssh; chmod 700 .ssh", user=user),
        unless=Shell('test "$(stat -L -c %a .ssh)" = 700', user=user),
    )


def public_keys(text: str) -> list[str]:
    """Return the keys in a text, one a line, and fail unless OpenSSH can read each."""
    keys = [line.strip() for line in text.split("\n") if line.strip()]
    for number, key in enumerate(keys, 1):
        require(
            name=f"Require public key {number} to be valid",
            that=Shell("ssh-keygen -l -f -", stdin=key),
            problem=f"key {number} of PUBKEY is damaged",
            hint="copy the whole line of the .pub file",
        )
    return keys


def authorize(user: str, keys: list[str]) -> None:
    """Add keys to authorized_keys. One that is there keeps its options and comment."""

    def with_keys(text: str) -> str:
        for key in keys:
            entries = [line for line in text.splitlines() if not line.lstrip().startswith("#")]
            if not any(key.split()[1] in entry.split() for entry in entries):
                text = appended(text, key)
        return text

    ssh_folder(user)
    file(
        name=f"Authorize the keys for {user}",
        path=".ssh/authorized_keys",
        content=with_keys,
        mode="600",
        user=user,
    )
