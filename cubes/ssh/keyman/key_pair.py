"""The key pair on this machine, and its traces on the host."""

import re
from pathlib import Path

from pyinfra.api.exceptions import DeployError

# The private key is on standard input.
SAME_OR_MISSING = 'cmp -s - "$key" || { cat >/dev/null; test ! -e "$key"; }'


def read_pair(local: Path) -> tuple[str, str]:
    """Return the private and the public key."""
    try:
        private = local.read_text(encoding="ascii", errors="replace").strip() + "\n"
        public = Path(f"{local}.pub").read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise DeployError(f"cannot read {error.filename}: {error.strerror}\ncheck KEY_DIR and KEY_NAME") from None
    if not re.match("-----BEGIN [A-Z ]*PRIVATE KEY-----", private):
        raise DeployError(f"{local} is not a private key\ncheck KEY_DIR and KEY_NAME")
    return private, public


def identity_block(server: str, key: str) -> str:
    """Return the lines of ~/.ssh/config that offer a key to a server."""
    return f"Host {server}\n    IdentityFile ~/{key}"
