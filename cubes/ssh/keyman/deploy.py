"""Upload an SSH key pair."""

import re
import sys
from pathlib import Path

from pyinfra.api.exceptions import DeployError
from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.files import appended, edit_file
from cubekit.login import as_user, become_root
from cubekit.shell import ensure, require, script, words
from cubekit.users import require_user, ssh_folder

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

try:
    private = local.read_text(encoding="ascii", errors="replace").strip() + "\n"
    public = Path(f"{local}.pub").read_text(encoding="utf-8", errors="replace")
except OSError as error:
    raise DeployError(f"cannot read {error.filename}: {error.strerror}\ncheck KEY_DIR and KEY_NAME") from None
if not re.match("-----BEGIN [A-Z ]*PRIVATE KEY-----", private):
    raise DeployError(f"{local} is not a private key\ncheck KEY_DIR and KEY_NAME")


def with_identities(text: str) -> str:
    """Have ssh offer the key to each server."""
    for server, _, _ in servers:
        block = f"Host {server}\n    IdentityFile ~/{key}"
        if f"{block}\n" not in text:
            text = appended(text, block)
    return text


become_root()
in_home = as_user(user)
require_user(user)
if not host.data.OVERWRITE:
    require(
        name="Require that no other key is in the way",
        that=script('cmp -s - "$key" || { cat >/dev/null; test ! -e "$key"; }', key=key),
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
