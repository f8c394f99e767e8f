"""Take a user out of the groups that a deploy had them join."""

from cubekit.login import become_root
from cubekit.shell import words
from cubekit.users import changing_account, leave_groups, require_user
from pyinfra.context import host

login = become_root()
user: str = host.data.USER

require_user(user)
with changing_account(user, login):
    leave_groups(user, words(host.data.GROUPS))
