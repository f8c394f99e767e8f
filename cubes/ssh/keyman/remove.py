"""Take an uploaded SSH key pair off the host."""

import re
from pathlib import Path

from cubekit.files import edit_file, remove_file
from cubekit.login import as_user, become_root
from cubekit.shell import require, script
from cubekit.users import require_user
from key_pair import SAME_OR_MISSING, identity_block, read_pair
from pyinfra.context import host

user: str = host.data.USER
local = Path(host.data.KEY_DIR).expanduser() / host.data.KEY_NAME
key = f".ssh/{local.name}"


def without_identities(text: str) -> str:
    """Offer the key to no server. A block that the user has added to keeps its other lines."""
    lines: list[str] = []
    for section in re.split(r"(?im)^(?=[ \t]*(?:Host|Match)\b)", text):
        first, _, rest = section.partition("\n")
        block = identity_block(first.removeprefix("Host "), key) + "\n"
        if not section.startswith(block):
            lines.append(section)
        elif section.removeprefix(block).strip():
            lines.append(first + "\n" + rest.partition("\n")[2])
    return "".join(lines)


become_root()
in_home = as_user(user)
require_user(user)
if not host.data.PURGE:
    require(
        name="Require that the key has a copy on this machine",
        that=script(SAME_OR_MISSING, key=key),
        problem=f"refusing to delete ~{user}/{key}: {local} is no copy of it",
        hint="check KEY_DIR and KEY_NAME, or set PURGE=true",
        _stdin=read_pair(local)[0] if local.exists() else "none",
        **in_home,
    )
edit_file(name="Stop using the key", path=".ssh/config", content=without_identities, **in_home)
remove_file(name="Delete the public key", path=f"{key}.pub", **in_home)
remove_file(name="Delete the private key", path=key, secret=True, **in_home)
