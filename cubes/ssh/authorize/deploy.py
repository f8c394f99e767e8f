"""Let a public key log in."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.users import authorize, public_keys, require_user

require_user(host.data.USER)
authorize(host.data.USER, public_keys(host.data.PUBKEY))
