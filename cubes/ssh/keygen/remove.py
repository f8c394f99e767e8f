"""Delete a generated key pair. There is no other copy of it, so that takes PURGE."""

from cubekit.files import remove_file
from cubekit.login import as_user, become_root
from cubekit.shell import keeping, script, succeeds
from cubekit.users import require_user
from pyinfra.context import host

user: str = host.data.USER
key = f".ssh/id_{host.data.SUFFIX or host.data.ALGORITHM}"

become_root()
require_user(user)
if host.data.PURGE:
    remove_file(name="Delete the public key", path=f"{key}.pub", **as_user(user))
    remove_file(name="Delete the private key", path=key, secret=True, **as_user(user))
elif succeeds(script('test -e "$key"', key=key), **as_user(user)):
    keeping(f"the key ~{user}/{key}")
