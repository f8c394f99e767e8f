"""Install Tailscale and join a tailnet."""

from cubekit.apt import distribution, packages, repository
from cubekit.login import become_root
from cubekit.shell import require, script
from cubekit.transaction import transaction
from pyinfra.context import host
from pyinfra.operations import systemd
from tailscale_source import KEY_PATH

# The key lives in a private file in memory for as long as the login takes.
JOIN = """
    key=$(mktemp /run/nopy-tailscale.XXXXXX)
    trap 'rm -f "$key"' EXIT
    trap 'exit 1' HUP INT PIPE TERM
    cat >"$key"
    set -f
    tailscale up --timeout=120s --auth-key="file:$key" $flags
"""
# A daemon that has just started needs a moment to find that it is logged in.
JOINED = """
    for _ in $(seq 30); do
        state=$(tailscale status --json | sed -n 's/.*"BackendState": *"\\([A-Za-z]*\\)".*/\\1/p')
        case $state in NoState | Starting) sleep 1 ;; *) break ;; esac
    done
    test "$state" = Running || test "$state" = Starting
"""

# Joining can cut the login off, as with --ssh or --exit-node.
SAVE = """
    if tailscale status --json | grep -q '"BackendState": *"Running"'; then touch "$record/joined"; fi
"""
UNDO = '[ -e "$record/joined" ] || tailscale down'

login = become_root()
system = distribution()
url = f"https://pkgs.tailscale.com/stable/{system.name}"
repository(
    "tailscale",
    url=url,
    suite=f"{system.release} main",
    key_url=f"{url}/{system.release}.noarmor.gpg",
    key_path=KEY_PATH,
)
packages(name="Install Tailscale", names=["tailscale"])
systemd.service(name="Enable and start Tailscale", service="tailscaled", enabled=True)

flags: list[str] = host.data.EXTRA_ARGS.split()
if host.data.LOGIN_SERVER:
    flags.append(f"--login-server={host.data.LOGIN_SERVER}")
if host.data.FORCE_REAUTH:
    flags.append("--force-reauth")
    require(
        name="Require a login that does not run over Tailscale",
        that=script('! tailscale ip | grep -qxF "$server"', server=login.server or "none"),
        problem="refusing to log in to the tailnet again: it carries this SSH connection, and that cannot be undone",
        hint="connect over another address, or set FORCE_REAUTH=false",
    )

if host.data.AUTH_KEY:
    with transaction(
        "Join the tailnet",
        save=SAVE,
        apply=script(JOIN, flags=" ".join(flags)),
        applied="false" if host.data.FORCE_REAUTH else script(JOINED),
        undo=UNDO,
        keep_login=login,
        hint="check EXTRA_ARGS for a flag that takes over SSH or the routes",
        _stdin=host.data.AUTH_KEY,
        _timeout=300,  # A connection that the login has cut never answers.
    ):
        pass  # The whole change is `apply`, which may take its time.
elif flags:
    require(
        name="Require that the host has joined",
        that=script(JOINED),
        problem="the host has not joined a tailnet, and there is no key to join with",
        hint="set AUTH_KEY",
    )
