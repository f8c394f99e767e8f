"""Take a user's sudo rule away."""

from cubekit.files import remove_file
from cubekit.login import become_root
from cubekit.users import sudoers_file
from pyinfra.context import host, state
from sudo_rule import changing_rule

login = become_root()
user: str = host.data.USER

with changing_rule(f"Remove the rule for {user}", user, login, do='    rm -f "$path"', done='[ ! -e "$path" ]'):
    if state.check_for_changes:
        remove_file(name="Delete the rule", path=sudoers_file(user))
