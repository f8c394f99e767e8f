"""Remove Caddy, once it serves no site."""

from caddy_source import KEY_PATH, VENDOR
from cubekit.apt import remove_packages, remove_repository
from cubekit.caddy import CADDYFILE, IMPORT_SITES, SITES, sites_on_host
from cubekit.files import edit_file, without_line
from cubekit.login import become_root
from cubekit.shell import require, script, succeeds, warn
from pyinfra.context import host
from pyinfra.operations import files

# dpkg has the checksum of the Caddyfile that the package came with.
AS_PACKAGED = """
    [ -e "$file" ] || exit 0
    sum=$(grep -vxF "$line" "$file" | md5sum | cut -d ' ' -f 1)
    dpkg-query -W -f '${Conffiles}\\n' caddy | grep -qF " $file $sum"
"""

become_root()
names = " ".join(name for site in sites_on_host() for name in site.names)
require(
    name="Require that no site is left",
    that=not names,
    problem=f"this would take {names} down",
    hint="first remove each site, with: nopy uninstall caddy:spa DOMAIN=...",
)
# With no site to import, the running configuration is the same without the line.
edit_file(name="Stop importing the folder of sites", path=CADDYFILE, content=without_line(IMPORT_SITES))
files.directory(name="Delete the folder of sites", path=SITES, present=False)
if succeeds(script(AS_PACKAGED, file=CADDYFILE, line=IMPORT_SITES)):
    remove_packages(name="Remove Caddy", names=["caddy"], purge=host.data.PURGE)
    remove_repository(VENDOR, key_path=KEY_PATH)
    if host.data.PURGE:
        files.directory(name="Delete Caddy's certificates and keys", path="/var/lib/caddy", present=False)
else:
    warn(f"keeping Caddy for the sites of {CADDYFILE}; to remove it too: nopy uninstall apt:install PACKAGES=caddy")
