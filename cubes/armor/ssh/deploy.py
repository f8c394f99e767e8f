"""Harden the SSH server."""

import re
import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.files import file, with_first_line
from cubekit.shell import Shell, login_user, require, ssh_connection

SETTINGS = "/etc/ssh/sshd_config.nopy"

# A reload returns before sshd listens again, and the next cube would find the port
# closed. A restart waits for that, and keeps open sessions just the same.
RESTART = Shell("""
    mkdir -p /run/sshd
    sshd -t
    systemctl reset-failed ssh.service || true
    systemctl try-restart ssh.service
""")
RECOVER = Shell("! systemctl -q is-failed ssh.service || systemctl start ssh.service")

# sshd ignores keys that others can write to, and a key with a forced command gives no shell.
USABLE_KEY = """
    path=$(readlink -e -- "$path")
    unsafe=$(find "$path" "${path%/*}" "$HOME" -maxdepth 0 \\( -perm -o+w \\
        -o -perm -g+w ! -group "$(id -g)" -o ! -user root ! -user "$(id -u)" \\))
    test -z "$unsafe"
    grep -Ev '^([^ ]*,)?command=' "$path" | ssh-keygen -l -f -
"""

user = login_user()
connection = ssh_connection()


def can_log_in_without_password() -> bool:
    """Say whether the connected user gets in by the rules that sshd applies to them."""
    match = f"user={user},host={connection.client},addr={connection.client or '127.0.0.1'}"
    if connection.server:
        match += f",laddr={connection.server},lport={connection.server_port}"
    lines = Shell('sshd -T -C "$match"', match=match).output().splitlines()
    rules = {key.lower(): values for key, *values in map(str.split, lines)}

    by_password = rules["passwordauthentication"] + rules["kbdinteractiveauthentication"]
    if connection.server and "yes" not in by_password:
        return True  # This very login used none; it may have been by certificate.
    if not {"any", "publickey"} & set(rules["authenticationmethods"]):
        return False
    home, uid = Shell("pwd; id -u", user=user).output().splitlines()
    tokens = {"%h": home, "%u": user, "%U": uid, "%%": "%"}
    paths = [re.sub("%[huU%]", lambda m: tokens[m[0]], p) for p in rules["authorizedkeysfile"]]
    return any(Shell(USABLE_KEY, user=user, path=path).succeeds() for path in paths)


settings = ["# Written by the cube armor:ssh."]
if host.data.DISABLE_PAM:
    require(
        name=f"Require that {user} can log in without PAM",
        that=Shell('! getent shadow "$account" | grep -q "^[^:]*:!"', account=user),
        problem=f"refusing to disable PAM: sshd would then treat the account {user} as locked",
        hint=f"give {user} a password with user:edit, or set DISABLE_PAM=false",
    )
    settings.append("UsePAM no")
if host.data.DISABLE_PASSWORD:
    require(
        name=f"Require that {user} can log in by key",
        that=can_log_in_without_password(),
        problem=f"refusing to disable passwords: {user} cannot log in with a key alone",
        hint=f"run ssh:authorize USER={user} first, and check that the key logs in",
    )
    no_passwords = ["PasswordAuthentication no", "KbdInteractiveAuthentication no"]
    # Before OpenSSH 8.7, challenge-response turns keyboard-interactive back on.
    settings += ["PubkeyAuthentication yes", "ChallengeResponseAuthentication no", *no_passwords]
    # Only an earlier Match block outranks a Match block in another file.
    settings += ["Match all", *(f"    {line}" for line in no_passwords)]

# sshd keeps the first value that it reads, so these are read before any drop-in.
file(
    name="Read the settings first",
    path="/etc/ssh/sshd_config",
    content=with_first_line(f"Include {SETTINGS}"),
    apply=RESTART,
    recover=RECOVER,
)
file(name="Write the settings", path=SETTINGS, content="\n".join(settings) + "\n", apply=RESTART, recover=RECOVER)
