"""Change a user's password and groups."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.shell import Shell, ensure, require, words
from cubekit.users import join_groups, require_groups, require_user, set_password

OUTSIDE = """
    ! getent group "$group" | cut -d: -f4 | tr , '\\n' | grep -qxF "$account"
"""

user: str = host.data.USER
joining = words(host.data.GROUPS)
leaving = words(host.data.GROUPS_ABSENT)

require_user(user)
require_groups(joining)
for group in leaving:
    require(
        name=f"Require that {user} can leave {group}",
        that=Shell('test "$(id -gn "$account")" != "$group"', account=user, group=group),
        problem=f"{group} is the primary group of {user}",
        hint="take it out of GROUPS_ABSENT",
    )

join_groups(user, joining)
for group in leaving:
    ensure(
        name=f"Take {user} out of the group {group}",
        do=Shell('gpasswd --delete "$account" "$group"', account=user, group=group),
        unless=Shell(OUTSIDE, account=user, group=group),
    )
# Last, because it may be the password that sudo is being given.
if host.data.PASSWORD:
    set_password(user, host.data.PASSWORD)
