"""Ban addresses that keep failing to log in."""

from cubekit.apt import packages
from cubekit.login import become_root, ssh_ports
from cubekit.shell import script, words
from cubekit.transaction import transaction
from jail_file import JAIL
from pyinfra.context import host
from pyinfra.operations import files

SAVE = """
    systemctl -q is-active fail2ban || exit 0
    fail2ban-client get sshd banip >"$record/banned" || : >"$record/banned"
"""
# A restart forgets the bans that are older than the new ban time. It also reads the
# last ten minutes of the journal, which may hold failed logins from this very address.
RESTART = """
    fail2ban-client --test
    touch "$record/restarted"
    systemctl -q is-enabled fail2ban || systemctl enable fail2ban
    systemctl restart fail2ban
    for _ in $(seq 150); do
        fail2ban-client status sshd >/dev/null 2>&1 && break
        sleep 0.2
    done
    if [ -n "$client" ] && journalctl -q --since -10min -t sshd -t sshd-session |
        grep -wF "$client" | grep -qiE 'fail|invalid|preauth'; then
        sleep 3
    fi
    fail2ban-client get sshd banip >"$record/now"
    if [ -n "$client" ] && grep -qwF "$client" "$record/now"; then
        echo "this change would lock you out: $client has failed to log in too often"
        echo 'add it to IGNORE_IPS, or deploy again in ten minutes'
        exit 1
    fi
"""
BAN_AGAIN = """
    banned=$(cat "$record/banned" 2>/dev/null) || exit 0
    now=$(fail2ban-client get sshd banip) || exit 0
    lifted=$(printf '%s\\n' $banned | grep -vxF "$(printf '%s\\n' $now)") || exit 0
    fail2ban-client set sshd banip $lifted
"""
UNDO = """
    [ -e "$record/restarted" ] || exit 0
    [ -z "$client" ] || fail2ban-client set sshd unbanip "$client" || true
    [ -e "$record/banned" ] || exec systemctl stop fail2ban
    systemctl restart fail2ban
    for _ in $(seq 30); do fail2ban-client status sshd >/dev/null 2>&1 && break || sleep 0.2; done
"""

login = become_root()

# Offline, the package does not start its own jail, which could ban this address unguarded.
packages(name="Install fail2ban", names=["fail2ban", "python3-systemd", "nftables"], _env={"SYSTEMD_OFFLINE": "1"})
with transaction(
    "Restart fail2ban",
    paths=[JAIL],
    save=script(SAVE),
    apply=script(RESTART + BAN_AGAIN, client=login.client),
    applied="systemctl -q is-enabled fail2ban && systemctl -q is-active fail2ban",
    undo=script(UNDO + BAN_AGAIN, client=login.client),
    keep_login=login,
    hint=f"add {login.client} to IGNORE_IPS",
):
    files.template(
        name="Watch sshd in the journal",
        src="jail.local.j2",
        dest=JAIL,
        mode="644",
        create_remote_dir=False,
        ports=ssh_ports(login),
        retries=host.data.MAX_RETRIES,
        ban_time=host.data.BAN_TIME,
        ignored=words(host.data.IGNORE_IPS),
    )
