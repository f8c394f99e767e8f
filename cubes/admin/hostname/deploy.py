"""Set the host name."""

import re
import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.files import appended, file
from cubekit.shell import Shell, ensure

name: str = host.data.HOSTNAME
old_name = Shell("uname -n").output()
rename = Shell('hostname "$name"', name=name)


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
file(name="Name the host in /etc/hosts", path="/etc/hosts", content=with_own_entry, apply=rename)
file(name="Write /etc/hostname", path="/etc/hostname", content=f"{name}\n")
ensure(
    name="Rename the running system",
    do=rename,
    unless=Shell('test "$(uname -n)" = "$name"', name=name),
)
if Shell("test -d /etc/cloud/cloud.cfg.d").succeeds():
    file(
        name="Keep cloud-init from undoing the name",
        path="/etc/cloud/cloud.cfg.d/99-nopy-hostname.cfg",
        content="preserve_hostname: true\nmanage_etc_hosts: false\n",
    )
