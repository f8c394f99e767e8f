"""Generate an SSH key pair on the host."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.shell import Shell, ensure, require
from cubekit.users import require_user, ssh_folder

GENERATE = """
    [ "$algorithm" != rsa ] || set -- -b 4096
    ssh-keygen -q -N '' -t "$algorithm" "$@" -C "${comment:-$(id -un)@$(uname -n)}" -f "$key"
"""

user: str = host.data.USER
algorithm: str = host.data.ALGORITHM
key = f".ssh/id_{host.data.SUFFIX or algorithm}"

require_user(user)
require(
    name="Require that no lone public key is in the way",
    that=Shell('test -e "$key" || test ! -e "$key.pub"', user=user, key=key),
    problem=f"~{user}/{key}.pub exists without its private key",
    hint="move it away, or choose another SUFFIX",
)
packages(name="Install the SSH client", names=["openssh-client"])
ssh_folder(user)
ensure(
    name=f"Generate ~{user}/{key}",
    do=Shell(GENERATE, user=user, key=key, algorithm=algorithm, comment=host.data.EMAIL),
    unless=Shell('test -e "$key"', user=user, key=key),
)
