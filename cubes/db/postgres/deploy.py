"""Install the PostgreSQL server, and say which networks it admits.

The server's folder is named after its version, which is known only once it is installed.
So the operations that need it look it up when they run.
"""

import re

from cubekit.apt import packages
from cubekit.files import appended, edit_file
from cubekit.login import become_root
from cubekit.postgres import ENDPOINT, FIND_CLUSTER, NOT_INSTALLED, managed_cluster
from cubekit.shell import Commands, ensure, require, script, words
from cubekit.transaction import transaction
from pyinfra.api.operation import operation
from pyinfra.context import host
from pyinfra.operations import files, systemd

MARK = "# db:postgres"

SERVER = f"""
    {FIND_CLUSTER}
    cd "/etc/postgresql/$1/$2"
    unit=postgresql@$1-$2.service port=$3
    ask() {{ runuser -u postgres -- psql -XqAt -p "$port" -d postgres -c "$1"; }}
    listening() {{ [ "$(ask 'show listen_addresses')" = "$listen" ]; }}
"""
ONLINE = "    case $4 in online*) ;; *) exit 1 ;; esac"
START = """
    systemctl restart "$unit"
    ask 'select 1' >/dev/null
"""
SAVE = """
    cp -p pg_hba.conf "$record"
    [ ! -e conf.d/nopy.conf ] || cp -p conf.d/nopy.conf "$record"
"""
# A restart ends every connection, and only a new listen_addresses needs one.
APPLY = """
    rejected=$(ask "select 'pg_hba.conf:' || line_number || ': ' || error from pg_hba_file_rules where error > ''")
    [ -z "$rejected" ] || { echo "$rejected"; exit 1; }
    systemctl reload "$unit"
    listening || { touch "$record/restarted"; systemctl restart "$unit"; }
    listening || { echo "listen_addresses is set by ALTER SYSTEM or in another file of $PWD; unset it"; exit 1; }
"""
UNDO = """
    cp -p "$record/pg_hba.conf" .
    rm -f conf.d/nopy.conf
    [ ! -e "$record/nopy.conf" ] || cp -p "$record/nopy.conf" conf.d
    if [ -e "$record/restarted" ]; then systemctl restart "$unit"; else systemctl reload "$unit"; fi
"""

chosen = words(host.data.NETWORKS)
networks = [network for network in chosen if network != "none"]
listen = "*" if networks else "localhost"


def on_server(commands: str) -> str:
    """Return a script that runs in the folder of the server's settings."""
    return script(SERVER + commands, listen=listen)


def with_length(network: str) -> str:
    """Return a single address as a network, which is the only form that pg_hba.conf takes."""
    return f"{network}/{128 if ':' in network else 32}" if re.fullmatch(r"[^/]*[.:][^/]*", network) else network


def with_rules(text: str) -> str:
    """Put the cube's rules last, so that an administrator's own come first."""
    text = "".join(line for line in text.splitlines(True) if not line.rstrip().endswith(MARK))
    for network in networks:
        text = appended(text, f"host all all {with_length(network)} scram-sha-256 {MARK}")
    return text


@operation()
def admit() -> Commands:
    """Write both files. endpoint.j2 reads the comment."""
    cluster = managed_cluster()
    settings = f"# Written by the cube db:postgres.\n# admits: {' '.join(networks)}\nlisten_addresses = '{listen}'\n"
    yield from edit_file._inner(path=cluster.own_settings, content=settings, mode="644")
    yield from edit_file._inner(path=f"{cluster.settings}/pg_hba.conf", content=with_rules)


become_root()
# A server that is there keeps its version, whichever one the distribution has.
cluster = managed_cluster()
packages(
    name="Install PostgreSQL", names=["postgresql" if cluster is NOT_INSTALLED else f"postgresql-{cluster.version}"]
)
require(
    name="Require a cluster",
    that=script(FIND_CLUSTER),
    problem="PostgreSQL has no cluster on this host",
    hint="if it is installed, create one with: pg_createcluster VERSION main",
)
ensure(name="Start PostgreSQL", do=on_server(START), unless=on_server(ONLINE))
systemd.service(name="Start PostgreSQL at boot", service="postgresql", enabled=True)
files.template(name="Write the script for the outputs", src="endpoint.j2", dest=ENDPOINT, mode="755", find=FIND_CLUSTER)
if chosen:
    with transaction(
        "Reload PostgreSQL",
        save=on_server(SAVE),
        apply=on_server(APPLY),
        applied=on_server("    listening"),
        undo=on_server(UNDO),
    ):
        admit(name=f"Admit {', '.join(networks) or 'no other host'}")
