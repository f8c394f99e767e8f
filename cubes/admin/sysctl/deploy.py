"""Set kernel parameters, now and at boot.

`server.sysctl` would add a second line for a new value, and miss a value that the kernel rejects.
"""

from cubekit.files import edit_file
from cubekit.kernel import AFTER_UFW, FILE, UFW_DROP_IN
from cubekit.login import become_root
from cubekit.shell import require
from pyinfra.context import host
from sysctl_file import applying, exists, file_text, live_values, parse, read_file

login = become_root()
wanted = parse(host.data.SETTINGS)

for key in wanted:
    require(
        name=f"Require the parameter {key}",
        that=exists(key),
        problem=f"the kernel has no parameter {key}",
        hint="check the spelling with `sysctl -a`, or first load the module that brings it",
    )
if wanted:
    settings, former = read_file()
    content = file_text(settings | wanted, live_values(wanted) | former)
    with applying(wanted, login):
        edit_file(name="Set the parameters at boot", path=FILE, content=content, mode="644")
    reload = "[ ! -d /run/systemd/system ] || systemctl daemon-reload"
    edit_file(name="Set them again after ufw starts", path=UFW_DROP_IN, content=AFTER_UFW, mode="644", then=reload)
