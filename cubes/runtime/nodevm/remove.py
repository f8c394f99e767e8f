"""Remove a version of Node.js from a user's home."""

from cubekit.files import edit_file, remove_file, without_line
from cubekit.login import as_user, become_root
from cubekit.shell import ensure, output, script, warn
from cubekit.users import require_user
from nodevm_layout import CSH_PATH, FISH_FILE, POSIX_PATH, version_name
from pyinfra.context import host
from pyinfra.operations import files

START_UP_FILES = {
    POSIX_PATH: [".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshenv"],
    CSH_PATH: [".tcshrc", ".cshrc"],
}
# The links go first, so that none is ever left pointing at nothing.
REMOVE = """
    cd .nodevm
    [ ! -d aliases ] || find aliases -type l -lname "../versions/$version" -delete
    [ "$(readlink current)" != "versions/$version" ] || ln -sfn "versions/$successor" current
    rm -rf "versions/$version"
"""

become_root()
user: str = host.data.USER
in_home = as_user(user)
version = version_name(host.data.VERSION)

require_user(user)
installed = output("ls -tc .nodevm/versions 2>/dev/null || true", **in_home).split()
others = [name for name in installed if name != version]
if others:
    if version not in installed:
        warn(f"{user} has no Node.js {version}; VERSION may be {' or '.join(others)}")
    ensure(
        name=f"Remove Node.js {version}",
        do=script(REMOVE, version=version, successor=others[0]),
        unless=script('test ! -e ".nodevm/versions/$version"', version=version),
        **in_home,
    )
else:
    for line, paths in START_UP_FILES.items():
        for path in paths:
            edit_file(name=f"Take Node.js off PATH in {path}", path=path, content=without_line(line), **in_home)
    remove_file(name="Take Node.js off PATH in fish", path=FISH_FILE, **in_home)
    files.directory(name=f"Remove Node.js {version}", path=".nodevm", present=False, **in_home)
