"""Leave the SSH server to the rest of its configuration again."""

from cubekit.files import edit_file, remove_file, without_line
from cubekit.login import become_root
from sshd_settings import CONFIG, INCLUDE, SETTINGS, restarting

with restarting(become_root(), hint=f"see what in {CONFIG} and its drop-ins bars this login"):
    edit_file(name="Stop reading the settings", path=CONFIG, content=without_line(INCLUDE))
    remove_file(name="Remove the settings", path=SETTINGS)
