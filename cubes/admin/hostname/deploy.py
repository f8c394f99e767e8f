"""Set the host name."""

import re
from io import StringIO

from cubekit.files import appended, edit_file
from cubekit.login import become_root
from cubekit.shell import script
from pyinfra.context import host
from pyinfra.facts.files import Directory
from pyinfra.facts.server import Hostname
from pyinfra.operations import files, server

become_root()
name: str = host.data.HOSTNAME
old_name: str = host.get_fact(Hostname)
rename = script('hostname "$name"', name=name)


def with_own_entry(text: str) -> str:
    """Put the new name at 127.0.1.1 in place of the old one, and keep other aliases."""
    names = [name, name.split(".")[0]]
    entry = re.search(r"^[ \t]*127\.0\.1\.1[ \t]+([^#\n]*[^#\s])", text, re.MULTILINE)
    if entry:
        if old_name == name and name in entry[1].split():
            return text
        names += [old for old in entry[1].split() if old.split(".")[0] != old_name.split(".")[0]]
    line = "127.0.1.1\t" + " ".join(dict.fromkeys(names))
    return text[: entry.start()] + line + text[entry.end() :] if entry else appended(text, line)


# In one command, since sudo stalls for as long as the running name does not resolve.
edit_file(name="Name the host in /etc/hosts", path="/etc/hosts", content=with_own_entry, then=rename)
if old_name != name:
    # Not server.hostname, which needs D-Bus and leaves a stale /etc/hostname as it is.
    server.shell(name="Rename the running system", commands=rename)
edit_file(name="Write /etc/hostname", path="/etc/hostname", content=f"{name}\n")
if host.get_fact(Directory, path="/etc/cloud/cloud.cfg.d"):
    files.put(
        name="Keep cloud-init from undoing the name",
        src=StringIO("preserve_hostname: true\nmanage_etc_hosts: false\n"),
        dest="/etc/cloud/cloud.cfg.d/99-nopy-hostname.cfg",
        mode="644",
    )
