"""Install Tailscale and join a tailnet."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import distribution, packages, repository
from cubekit.shell import Shell, ensure, require
from cubekit.systemd import service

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

system = distribution()
url = f"https://pkgs.tailscale.com/stable/{system.name}"
repository(
    "tailscale",
    url=url,
    suite=f"{system.release} main",
    key_url=f"{url}/{system.release}.noarmor.gpg",
    key_path="/usr/share/keyrings/tailscale-archive-keyring.gpg",
)
packages(name="Install Tailscale", names=["tailscale"])
service("tailscaled")

flags: list[str] = host.data.EXTRA_ARGS.split()
if host.data.LOGIN_SERVER:
    flags.append(f"--login-server={host.data.LOGIN_SERVER}")
if host.data.FORCE_REAUTH:
    flags.append("--force-reauth")

if host.data.AUTH_KEY:
    ensure(
        name="Join the tailnet",
        do=Shell(JOIN, stdin=host.data.AUTH_KEY, flags=" ".join(flags)),
        unless=Shell("false" if host.data.FORCE_REAUTH else JOINED),
        _timeout=300,  # A connection that the login has cut never answers.
    )
elif flags:
    require(
        name="Require that the host has joined",
        that=Shell(JOINED),
        problem="the host has not joined a tailnet, and there is no key to join with",
        hint="set AUTH_KEY",
    )
