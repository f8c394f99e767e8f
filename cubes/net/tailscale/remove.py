"""Remove Tailscale."""

from cubekit.apt import remove_packages, remove_repository, require_removable
from cubekit.login import become_root, carriers
from cubekit.shell import require, script
from cubekit.transaction import transaction
from pyinfra.context import host
from pyinfra.operations import files
from tailscale_source import KEY_PATH

# The second is the key that Tailscale's own package brings.
PACKAGES = ["tailscale", "tailscale-archive-keyring"]

login = become_root()
require(
    name="Require a login that does not run over Tailscale",
    that=not any(interface.startswith("tailscale") for interface in carriers(login)),
    problem="refusing to remove Tailscale: it carries this SSH connection",
    hint="connect over another address",
)
require_removable(name="Require that no other package would go", names=PACKAGES)
# The host can start a service again by itself, but not install a package.
with transaction(
    "Stop Tailscale",
    apply=script("systemctl stop tailscaled"),
    applied="! systemctl -q is-active tailscaled",
    undo="systemctl start tailscaled",
    keep_login=login,
    hint="connect over an address that does not need Tailscale",
    _timeout=120,  # A connection that this has cut never answers.
):
    pass  # The whole change is `apply`.
remove_packages(name="Remove Tailscale", names=PACKAGES, purge=host.data.PURGE)
remove_repository("tailscale", key_path=KEY_PATH)
if host.data.PURGE:
    files.directory(name="Delete the host's identity", path="/var/lib/tailscale", present=False)
