"""Packages, and the repositories that they come from.

`apt.packages` fails at a lock or after an interrupted dpkg, and at every run it
refreshes the lists and installs a virtual package, NAME=1.2* or NAME/RELEASE again.
"""

from fnmatch import fnmatchcase
from io import StringIO
from typing import NamedTuple

from pyinfra.api.operation import operation
from pyinfra.operations import files

from .shell import Commands, output, script, succeeds
from .transaction import transaction

# dpkg keeps a journal of numbered files until it has finished.
_LIST = r"""
    dpkg-query -W -f '${db:Status-Status}\t${Package}\t${Architecture}\t${Version}\t${Provides}\n'
    ! ls /var/lib/dpkg/updates | grep -q '^[0-9]' || printf 'interrupted\t\t\t\t\n'
"""
_UNFINISHED = {"interrupted", "triggers-pending", "triggers-awaited"}

# apt itself waits for only one of its four locks.
_PATIENTLY = """
    export DEBIAN_FRONTEND=noninteractive
    patiently() {
        for _ in $(seq 300); do
            said=$("$@" 2>&1 </dev/null) && { printf '%s\\n' "$said"; return; }
            case $said in *"Could not get lock"* | *"locked by another process"*) sleep 2 ;; *) break ;; esac
        done
        printf '%s\\n' "$said" >&2
        return 1
    }
"""

# dpkg alone cannot finish a package that is half unpacked or lacks a dependency; apt does that.
# Pattern-Only keeps apt from reading a mistyped name as a regular expression.
_INSTALL = """
    set -f
    apt_install() {
        patiently apt-get install -qy --no-remove -o APT::Install-Recommends="$recommends" \\
            -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
    }
    patiently dpkg --force-confdef --force-confold --configure --pending || true
    [ "$update" = false ] || patiently apt-get update -q
    half_unpacked=$(dpkg-query -W -f '${db:Status-Status} ${binary:Package}\\n' | sed -n 's/^half-installed //p')
    [ -z "$(dpkg --audit)" ] || apt_install --fix-broken --reinstall -- $half_unpacked
    [ -z "$names" ] || apt_install --allow-downgrades -o APT::Cmd::Pattern-Only=true -- $names
"""
_FROM_RELEASE = """
    plan=$(apt-get install --simulate -o APT::Cmd::Pattern-Only=true -- "$name")
    ! echo "$plan" | grep -q ^Inst
"""


@operation()
def packages(*, names: list[str], update: bool = True, recommends: bool = False) -> Commands:
    """Install those packages that are missing, refreshing the lists only then.

    It waits up to ten minutes for a lock, and finishes what an interrupted dpkg left.
    """
    rows = [line.split("\t") for line in output(script(_LIST)).splitlines()]
    versions: dict[str, str] = {}
    provided: set[str] = set()
    for status, name, architecture, version, provides in rows:
        if status == "installed":
            versions[name] = versions[f"{name}:{architecture}"] = version
            provided |= {virtual.split()[0] for virtual in provides.split(",") if virtual}

    def present(wanted: str) -> bool:
        name, _, pattern = wanted.partition("=")
        if "/" in wanted:
            return succeeds(script(_FROM_RELEASE, name=wanted))
        if name in versions:
            return fnmatchcase(versions[name], pattern or "*")
        # A provider stands in only for a name that no real package has.
        return wanted in provided and not succeeds(script('apt-cache show -- "$name" | grep -q ^Package:', name=name))

    missing = [wanted for wanted in names if not present(wanted)]
    if missing or any(row[0] in _UNFINISHED for row in rows):
        switches = {"update": str(update).lower(), "recommends": str(recommends).lower()}
        yield script(_PATIENTLY + _INSTALL, names=" ".join(missing), **switches)


class Distribution(NamedTuple):
    """The Debian or Ubuntu release that a host runs, or that its system derives from."""

    name: str = ""
    release: str = ""
    architecture: str = ""


def distribution() -> Distribution:
    """Detect the host's distribution."""
    detect = """
        . /etc/os-release
        case " $ID ${ID_LIKE-} " in
        *" ubuntu "*) echo ubuntu; echo "${UBUNTU_CODENAME:-${VERSION_CODENAME:?}}" ;;
        *" debian "*) echo debian; echo "${DEBIAN_CODENAME:-${VERSION_CODENAME:?}}" ;;
        *) echo "$ID is neither Debian nor Ubuntu" >&2; exit 1 ;;
        esac
        dpkg --print-architecture
    """
    return Distribution(*output(script(detect)).split())


_NAMED_ELSEWHERE = """
    grep -rshF --include='*.list' --include='*.sources' --exclude="${list##*/}" "$url" \\
        /etc/apt/sources.list /etc/apt/sources.list.d | grep -qv '^ *#'
"""
_VERIFY = """
    patiently apt-get update -q -o Dir::Etc::SourceList="$list" -o Dir::Etc::SourceParts=- \\
        -o APT::Get::List-Cleanup=0 -o APT::Update::Error-Mode=any
"""


def repository(vendor: str, *, url: str, suite: str, key_url: str, key_path: str) -> None:
    """Add a vendor's repository, which its key alone may sign.

    `suite` holds the component too. A repository that another file names
    already is left as it is: apt rejects two entries with different keys.
    """
    path = f"/etc/apt/sources.list.d/{vendor}.list"
    if succeeds(script(_NAMED_ELSEWHERE, url=url, list=path)):
        return
    entry = f"deb [arch={distribution().architecture} signed-by={key_path}] {url} {suite}\n"
    folder = key_path.rpartition("/")[0]

    packages(name="Install the download tools", names=["ca-certificates", "curl"])
    files.directory(name=f"Create {folder}", path=folder, mode="755")
    with transaction(
        f"Verify the repository of {vendor}", paths=[key_path, path], apply=script(_PATIENTLY + _VERIFY, list=path)
    ):
        files.download(
            name=f"Fetch the signing key of {vendor}",
            src=key_url,
            dest=key_path,
            mode="644",
            # A key without its list may be an old one.
            force=not succeeds(script('test -e "$list"', list=path)),
            temp_dir=folder,
            extra_curl_args={"--proto": "=https", "--max-time": "45"},
        )
        files.put(name=f"Add the repository of {vendor}", src=StringIO(entry), dest=path, mode="644")
