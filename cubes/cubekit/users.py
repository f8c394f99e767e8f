"""Accounts, their groups and their keys."""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from pyinfra.operations import files

from .files import appended, edit_file
from .login import Login, as_user
from .shell import ensure, output, require, script
from .transaction import transaction

# Hashes the candidate with the stored salt. Every Debian system has perl-base.
_PASSWORD_MATCHES = """
    perl -e 'chomp($line = <STDIN>); ($name, $word) = split /:/, $line, 2; $hash = (getpwnam $name)[1];
        exit !($hash && crypt($word, $hash) eq $hash)'
"""

_ENTRIES = """
    shell() { getent passwd "$account" | cut -d: -f7; }
    groups() { awk -F: -v name="$account" 'index("," $4 ",", "," name ",") { print $1 }' /etc/group | paste -sd,; }
    password() { getent shadow "$account" | cut -d: -f1,2; }
    in_home() { runuser -u "$account" -- sh -c "cd && $1"; }
    keys() { in_home 'cat .ssh/authorized_keys' 2>/dev/null || true; }
"""
_SAVE = """
    for entry in shell groups password keys; do $entry >"$record/$entry"; done
"""
_UNDO = """
    set +e
    kept() { $1 | cmp -s - "$record/$1"; }
    kept shell || usermod --shell "$(cat "$record/shell")" "$account"
    kept groups || usermod --groups "$(cat "$record/groups")" "$account"
    kept password || chpasswd --encrypted <"$record/password"
    kept keys || in_home 'cat >.ssh/authorized_keys' <"$record/keys"
"""
# What the host can tell by itself is undone at once, with no minute of being locked out.
STILL_ADMINISTERS = """
    refuse() { echo "this change would lock $account out: $1"; echo 'make it from another account'; exit 1; }
    runuser "$account" -c 'echo works' </dev/null | grep -q 'works$' || refuse 'the shell runs no commands'
    [ "$account" = root ] || sudo -l -U "$account" sh -c true >/dev/null || refuse 'sudo is no longer allowed'
"""

_OUTSIDE = """
    ! getent group "$group" | cut -d: -f4 | tr , '\\n' | grep -qxF "$account"
"""

# The key itself, which options may precede. Their quoted values can hold anything.
_KEY = re.compile(r'\s*(?P<options>(?:[^\s"#]|"(?:\\.|[^"\\])*")+\s+)??[\w@.-]+\s+(?P<data>AAAA\S+)')


class Account(NamedTuple):
    """A user as the host knows it. pyinfra's fact `Users` is slow, and sees only /etc/passwd."""

    home: str = ""
    shell: str = ""
    primary_group: str = ""


def find_account(user: str) -> Account | None:
    """Return the account of a user, if there is one."""
    probe = 'entry=$(getent passwd "$account") || exit 0; echo "$entry:$(id -gn "$account")"'
    entry = output(script(probe, account=user))
    return Account(*entry.split(":")[-3:]) if entry else None


def require_user(user: str) -> Account:
    """Fail unless the user exists. In a check, a missing user has an empty account."""
    account = find_account(user)
    require(
        name=f"Require the user {user}",
        that=account is not None,
        problem=f"there is no user {user}",
        hint="check the spelling, or run user:add first",
    )
    return account or Account()


def require_groups(groups: list[str]) -> None:
    """Fail unless the groups exist."""
    for group in groups:
        require(
            name=f"Require the group {group}",
            that=script('getent group "$group"', group=group),
            problem=f"there is no group {group}",
            hint="check the spelling, or first install what brings the group",
        )


def changing_account(user: str, login: Login, password: str | None = None) -> AbstractContextManager[None]:
    """Return a transaction for changes to the login's own account. Other accounts need none.

    `password` is the one that the block sets last, and that sudo wants from then on.
    """
    if user != login.user:
        return nullcontext()
    sudo: dict[str, Any] = {"_sudo_password": password} if password else {}
    return transaction(
        f"Prove that {user} still logs in",
        save=script(_ENTRIES + _SAVE, account=user),
        apply=script(STILL_ADMINISTERS, account=user),
        undo=script(_ENTRIES + _UNDO, account=user),
        keep_login=login,
        hint="make it from another account, or log in with a key that it does not touch",
        **sudo,
    )


def join_groups(user: str, groups: list[str]) -> None:
    """Add the user to groups, and keep those that they are in."""
    for group in groups:
        ensure(
            name=f"Add {user} to the group {group}",
            do=script('gpasswd --add "$account" "$group"', account=user, group=group),
            unless=script('id -nG "$account" | tr " " "\\n" | grep -qxF "$group"', account=user, group=group),
        )


def leave_groups(user: str, groups: list[str]) -> None:
    """Take the user out of groups. The primary group stays."""
    for group in groups:
        ensure(
            name=f"Take {user} out of the group {group}",
            do=script('gpasswd --delete "$account" "$group"', account=user, group=group),
            unless=script(_OUTSIDE, account=user, group=group),
        )


def sudoers_file(user: str) -> str:
    """Return the drop-in with a user's rule. sudo skips a file with a dot in its name."""
    return f"/etc/sudoers.d/nopy-{user.replace('.', '+')}"


def set_password(user: str, password: str) -> None:
    """Have the host hash a password, unless the stored hash matches it.

    `server.user` would put it on a command line.
    """
    ensure(name=f"Set the password of {user}", do="chpasswd", unless=_PASSWORD_MATCHES, _stdin=f"{user}:{password}")


def ssh_folder(user: str) -> None:
    """Make sure that the user has a private ~/.ssh."""
    # With the dot, a link to a folder will do.
    files.directory(name=f"Create the SSH folder of {user}", path=".ssh/.", mode="700", **as_user(user))


def public_keys(text: str) -> list[str]:
    """Return the keys in a text, one a line, and fail unless OpenSSH can read each."""
    keys = [line.strip() for line in text.split("\n") if line.strip()]
    for number, key in enumerate(keys, 1):
        require(
            name=f"Require public key {number} to be valid",
            that=script("""printf '%s\\n' "$key" | ssh-keygen -l -f -""", key=key),
            problem=f"key {number} of PUBKEY is damaged",
            hint="copy the whole line of the .pub file",
        )
    return keys


def _key_data(line: str) -> str:
    found = _KEY.match(line)
    return found["data"] if found else ""


def _without_keys(text: str, keys: list[str]) -> str:
    unwanted = set(map(_key_data, keys))
    return "".join(line for line in text.splitlines(keepends=True) if _key_data(line) not in unwanted)


def _with_key(text: str, key: str) -> str:
    wanted = _KEY.match(key)
    assert wanted, "the manifest lets only keys through"
    same = [line.strip() for line in text.splitlines() if _key_data(line) == wanted["data"]]
    if same and (not wanted["options"] or same == [key]):
        return text
    return appended(_without_keys(text, [key]), key)


def authorize(user: str, keys: list[str], *, secret: bool = False) -> None:
    """Add keys to authorized_keys. One that is there keeps its line, unless it is given with options.

    `server.user_authorized_keys` would have root write in the user's home.
    """

    def with_keys(text: str) -> str:
        for key in keys:
            text = _with_key(text, key)
        return text

    ssh_folder(user)
    edit_file(
        name=f"Authorize the keys for {user}",
        path=".ssh/authorized_keys",
        content=with_keys,
        mode="600",
        secret=secret,
        **as_user(user),
    )


def revoke(user: str, keys: list[str]) -> None:
    """Take keys out of authorized_keys, whatever their options and comments."""
    edit_file(
        name=f"Revoke the keys for {user}",
        path=".ssh/authorized_keys",
        content=lambda text: _without_keys(text, keys),
        **as_user(user),
    )
