"""Let a user use sudo."""

import re

from cubekit.apt import packages
from cubekit.files import edit_file
from cubekit.login import become_root
from cubekit.shell import require, script
from cubekit.users import require_user, sudoers_file
from pyinfra.context import host, state
from sudo_rule import changing_rule

READS_DROP_INS = "grep -qE '^[@#]includedir +/etc/sudoers.d/?$' /etc/sudoers"
# sudo skips a file with a dot in its name, so it never reads one that visudo has not passed.
INSTALL = """
    trap 'rm -f "$path.new"' EXIT
    printf %s "$text" | install -m 440 /dev/stdin "$path.new"
    visudo -cf "$path.new"
    mv -f "$path.new" "$path"
"""
INSTALLED = """
    printf %s "$text" | cmp -s - "$path" && [ "$(stat -c '%a %u' "$path")" = '440 0' ]
"""

login = become_root()
user: str = host.data.USER
run_as: str = host.data.RUN_AS
commands = [re.sub("[:=#]", r"\\\g<0>", command.strip()) for command in re.split("[,\n]", host.data.COMMANDS)]
# In quotes, a name in capitals is not taken for an alias.
target = "ALL:ALL" if run_as == "ALL" else f'"{run_as}"'
tag = "NOPASSWD" if host.data.NOPASSWD else "PASSWD"
text = f'# Written by the cube user:sudo.\n"{user}" ALL=({target}) {tag}: {", ".join(filter(None, commands))}\n'

require_user(user)
if run_as not in ("ALL", "root"):
    require_user(run_as)
packages(name="Install sudo", names=["sudo"])
require(
    name="Require that sudo reads its drop-ins",
    that=script(READS_DROP_INS),
    problem="/etc/sudoers does not include /etc/sudoers.d",
    hint="add the line `@includedir /etc/sudoers.d` with visudo",
)
with changing_rule(f"Install the rule for {user}", user, login, do=INSTALL, done=INSTALLED, text=text):
    if state.check_for_changes:
        edit_file(name="Write the rule", path=sudoers_file(user), content=text, mode="440")
