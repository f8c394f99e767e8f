"""Upload an SSH key pair."""

from pathlib import Path

from cubekit.apt import packages
from cubekit.files import appended, edit_file
from cubekit.login import as_user, become_root
from cubekit.shell import ensure, require, script, words
from cubekit.users import require_user, ssh_folder
from key_pair import SAME_OR_MISSING, identity_block, read_pair
from pyinfra.context import host

SCAN = """
    keys=$(ssh-keyscan -T 15 -p "$port" "$server" | grep -v '^#') ||
        { echo "no SSH server answers at $server:$port" >&2; exit 1; }
    [ -z "$(tail -c 1 .ssh/known_hosts 2>/dev/null)" ] || echo >>.ssh/known_hosts
    printf '%s\\n' "$keys" >>.ssh/known_hosts
"""

user: str = host.data.USER
local = Path(host.data.KEY_DIR).expanduser() / host.data.KEY_NAME
key = f".ssh/{local.name}"
servers = [server.lower().partition(":") for server in words(host.data.HOSTS)]
private, public = read_pair(local)


def with_identities(text: str) -> str:
    """Have ssh offer the key to each server."""
    for server, _, _ in servers:
        block = identity_block(server, key)
        if f"{block}\n" not in text:
            text = appended(text, block)
    return text


become_root()
in_home = as_user(user)
require_user(user)
if not host.data.OVERWRITE:
    require(
        name="Require that no other key is in the way",
        that=script(SAME_OR_MISSING, key=key),
        problem=f"~{user}/{key} holds a different key",
        hint="choose another KEY_NAME, or set OVERWRITE=true",
        _stdin=private,
        **in_home,
    )
ssh_folder(user)
edit_file(name="Upload the private key", path=key, content=private, mode="600", secret=True, **in_home)
edit_file(name="Upload the public key", path=f"{key}.pub", content=public, mode="644", **in_home)

if servers:
    packages(name="Install the SSH client", names=["openssh-client"])
    edit_file(name="Use the key", path=".ssh/config", content=with_identities, mode="600", **in_home)
for server, _, port in servers:
    entry = server if port in ("", "22") else f"[{server}]:{port}"
    ensure(
        name=f"Record the host keys of {entry}",
        do=script(SCAN, server=server, port=port or "22"),
        unless=script('ssh-keygen -F "$entry" -f .ssh/known_hosts', entry=entry),
        **in_home,
    )
