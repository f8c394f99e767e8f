"""Change a user's password and groups."""

from cubekit.login import become_root
from cubekit.shell import require, words
from cubekit.users import changing_account, join_groups, leave_groups, require_groups, require_user, set_password
from pyinfra.context import host

login = become_root()
user: str = host.data.USER
password: str | None = host.data.PASSWORD
joining = words(host.data.GROUPS)
leaving = words(host.data.GROUPS_ABSENT)

account = require_user(user)
require_groups(joining)
require(
    name=f"Require that {user} keeps the primary group",
    that=account.primary_group not in leaving,
    problem=f"{account.primary_group} is the primary group of {user}",
    hint="take it out of GROUPS_ABSENT",
)

with changing_account(user, login, password):
    join_groups(user, joining)
    leave_groups(user, leaving)
    if password:
        set_password(user, password)
