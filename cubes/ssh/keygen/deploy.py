"""Generate an SSH key pair on the host."""

from cubekit.apt import packages
from cubekit.login import as_user, become_root
from cubekit.shell import ensure, require, script
from cubekit.users import require_user, ssh_folder
from pyinfra.context import host

GENERATE = """
    [ "$algorithm" != rsa ] || set -- -b 4096
    ssh-keygen -q -N '' -t "$algorithm" "$@" -C "${comment:-$(id -un)@$(uname -n)}" -f "$key"
"""

user: str = host.data.USER
algorithm: str = host.data.ALGORITHM
key = f".ssh/id_{host.data.SUFFIX or algorithm}"

become_root()
require_user(user)
require(
    name="Require that no lone public key is in the way",
    that=script('test -e "$key" || test ! -e "$key.pub"', key=key),
    problem=f"~{user}/{key}.pub exists without its private key",
    hint="move it away, or choose another SUFFIX",
    **as_user(user),
)
packages(name="Install the SSH client", names=["openssh-client"])
ssh_folder(user)
ensure(
    name=f"Generate ~{user}/{key}",
    do=script(GENERATE, key=key, algorithm=algorithm, comment=host.data.EMAIL),
    unless=script('test -e "$key"', key=key),
    **as_user(user),
)
