"""No longer let a public key log in."""

from cubekit.login import become_root
from cubekit.users import changing_account, public_keys, require_user, revoke
from pyinfra.context import host

login = become_root()
user: str = host.data.USER

require_user(user)
keys = public_keys(host.data.PUBKEY)
with changing_account(user, login):
    revoke(user, keys)
