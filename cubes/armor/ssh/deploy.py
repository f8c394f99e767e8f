"""Harden the SSH server."""

import re

from cubekit.files import edit_file, with_first_line
from cubekit.login import as_user, become_root
from cubekit.shell import output, require, script, succeeds
from pyinfra.context import host
from pyinfra.operations import files
from sshd_settings import CONFIG, INCLUDE, SETTINGS, restarting

# sshd ignores keys that others can write to, and a key with a forced command gives no shell.
USABLE_KEY = """
    path=$(readlink -e -- "$path")
    unsafe=$(find "$path" "${path%/*}" "$HOME" -maxdepth 0 \\( -perm -o+w \\
        -o -perm -g+w ! -group "$(id -g)" -o ! -user root ! -user "$(id -u)" \\))
    test -z "$unsafe"
    grep -Ev '^([^ ]*,)?command=' "$path" | ssh-keygen -l -f -
"""

login = become_root()
user = login.user


def can_log_in_without_password() -> bool:
    """Say whether the connected user gets in by the rules that sshd applies to them."""
    match = f"user={user},host={login.client},addr={login.client or '127.0.0.1'}"
    if login.server:
        match += f",laddr={login.server},lport={login.server_port}"
    lines = output(script('sshd -T -C "$match"', match=match)).splitlines()
    rules = {key.lower(): values for key, *values in map(str.split, lines)}

    by_password = rules["passwordauthentication"] + rules["kbdinteractiveauthentication"]
    if login.server and "yes" not in by_password:
        return True  # This very login used none; it may have been by certificate.
    if not {"any", "publickey"} & set(rules["authenticationmethods"]):
        return False
    home, uid = output("pwd; id -u", **as_user(user)).splitlines()
    tokens = {"%h": home, "%u": user, "%U": uid, "%%": "%"}
    paths = [re.sub("%[huU%]", lambda m: tokens[m[0]], p) for p in rules["authorizedkeysfile"]]
    return any(succeeds(script(USABLE_KEY, path=path), **as_user(user)) for path in paths)


if host.data.DISABLE_PAM:
    require(
        name=f"Require that {user} can log in without PAM",
        that=script('! getent shadow "$account" | grep -q "^[^:]*:!"', account=user),
        problem=f"refusing to disable PAM: sshd would then treat the account {user} as locked",
        hint=f"give {user} a password with user:edit, or set DISABLE_PAM=false",
    )
key_first = f"run ssh:authorize USER={user} first, and check that the key logs in"
if host.data.DISABLE_PASSWORD:
    require(
        name=f"Require that {user} can log in by key",
        that=can_log_in_without_password(),
        problem=f"refusing to disable passwords: {user} cannot log in with a key alone",
        hint=key_first,
    )

with restarting(login, hint=key_first):
    files.template(
        name="Write the settings",
        src="sshd_config.j2",
        dest=SETTINGS,
        mode="644",
        create_remote_dir=False,
        disable_pam=host.data.DISABLE_PAM,
        disable_password=host.data.DISABLE_PASSWORD,
    )
    # sshd keeps the first value that it reads, so these are read before any drop-in.
    edit_file(name="Read the settings first", path=CONFIG, content=with_first_line(INCLUDE))
