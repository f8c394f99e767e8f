"""Give kernel parameters their former values back."""

from cubekit.files import edit_file, remove_file
from cubekit.kernel import FILE, UFW_DROP_IN
from cubekit.login import become_root
from cubekit.shell import succeeds
from pyinfra.context import host
from sysctl_file import applying, exists, file_text, parse, read_file

login = become_root()
settings, former = read_file()
going = parse(host.data.SETTINGS) or settings
staying = {key: value for key, value in settings.items() if key not in going}
# A parameter goes with its module or its interface.
restorable = {key: value for key, value in former.items() if key in going and succeeds(exists(key))}

with applying(restorable, login):
    if staying:
        edit_file(name="No longer set the parameters at boot", path=FILE, content=file_text(staying, former))
    else:
        remove_file(name="No longer set any parameter at boot", path=FILE)
if not staying:
    remove_file(name="No longer set any after ufw starts", path=UFW_DROP_IN)
