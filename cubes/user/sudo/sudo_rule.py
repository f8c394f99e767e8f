"""Changing a user's drop-in."""

from contextlib import AbstractContextManager

from cubekit.login import Login
from cubekit.shell import script
from cubekit.transaction import transaction
from cubekit.users import STILL_ADMINISTERS, sudoers_file


def changing_rule(
    name: str, user: str, login: Login, *, do: str, done: str, **values: str
) -> AbstractContextManager[None]:
    """Return a transaction that runs `do` unless `done` succeeds. Both know the drop-in as `$path`.

    The change has to be the transaction's last command: sudo may refuse the next one.
    """
    path = sudoers_file(user)
    own = user == login.user
    return transaction(
        name,
        paths=[path],
        apply=script(do + (STILL_ADMINISTERS if own else ""), path=path, account=user, **values),
        applied=script(done, path=path, **values),
        keep_login=login if own else None,
        hint="make it from another account, or give nopy the password that sudo would ask for",
    )
