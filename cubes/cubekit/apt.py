"""Packages, and the repositories that they come from."""

from __future__ import annotations

from typing import NamedTuple

from .files import file
from .shell import Commands, Shell, action, ensure

_LIST = r"""
    dpkg-query -W -f '${db:Status-Status}\t${Package}\t${Architecture}\t${Version}\t${Provides}\n'
"""

# Pattern-Only keeps apt from reading a mistyped name as a regular expression.
_INSTALL = """
    set -f
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-remove --allow-downgrades \\
        -o APT::Install-Recommends="$recommends" -o APT::Cmd::Pattern-Only=true \\
        -o DPkg::Lock::Timeout=300 \\
        -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -- $names
"""


def _missing(wanted: list[str]) -> list[str]:
    installed: set[str] = set()
    provided: set[str] = set()
    for line in Shell(_LIST).output().splitlines():
        status, name, architecture, version, provides = line.split("\t")
        if status == "installed":
            for spelling in (name, f"{name}:{architecture}"):
                installed |= {spelling, f"{spelling}={version}"}
            provided |= {virtual.split()[0] for virtual in provides.split(",") if virtual}
    # A provider stands in only for a name that no real package has.
    for name in provided.intersection(wanted) - installed:
        if not Shell('apt-cache show -- "$name" | grep -q ^Package:', name=name).succeeds():
            installed.add(name)
    return [name for name in wanted if name not in installed]


@action
def packages(*, names: list[str], update: bool = True, recommends: bool = False) -> Commands:
    """Install those packages that are missing, refreshing the lists only then."""
    missing = _missing(names)
    if not missing:
        return
    if update:
        yield Shell("apt-get update -q").command()
    yield Shell(_INSTALL, names=" ".join(missing), recommends=str(recommends).lower()).command()


class Distribution(NamedTuple):
    """The Debian or Ubuntu release that a host runs, or that its system derives from."""

    name: str
    release: str
    architecture: str


def distribution() -> Distribution:
    """Detect the host's distribution."""
    script = """
        . /etc/os-release
        case " $ID ${ID_LIKE-} " in
        *" ubuntu "*) echo ubuntu; echo "${UBUNTU_CODENAME:-${VERSION_CODENAME:?}}" ;;
        *" debian "*) echo debian; echo "${DEBIAN_CODENAME:-${VERSION_CODENAME:?}}" ;;
        *) echo "$ID is neither Debian nor Ubuntu" >&2; exit 1 ;;
        esac
        dpkg --print-architecture
    """
    return Distribution(*Shell(script).output().split())


def repository(vendor: str, *, url: str, suite: str, key_url: str, key_path: str) -> None:
    """Add a vendor's repository, which its key alone may sign.

    `suite` holds the component too. A repository that another file names
    already is left as it is: apt rejects two entries with different keys.
    """
    path = f"/etc/apt/sources.list.d/{vendor}.list"
    elsewhere = """
        grep -rshF --include='*.list' --include='*.sources' --exclude="${path##*/}" "$url" \\
            /etc/apt/sources.list /etc/apt/sources.list.d | grep -qv '^ *#'
    """
    if Shell(elsewhere, url=url, path=path).succeeds():
        return
    packages(name="Install the download tools", names=["ca-certificates", "curl"])
    fetch = """
        mkdir -p "${key%/*}"
        trap 'rm -f "$key.part"' EXIT
        curl -fsSL --proto =https --connect-timeout 30 -o "$key.part" "$url"
        mv "$key.part" "$key"
    """
    ensure(
        name=f"Fetch the signing key of {vendor}",
        do=Shell(fetch, url=key_url, key=key_path),
        unless=Shell('test -s "$key" && test -e "$list"', key=key_path, list=path),
    )
    verify = """
        apt-get update -q -o Dir::Etc::SourceList="$list" -o Dir::Etc::SourceParts=- \\
            -o APT::Get::List-Cleanup=0 -o APT::Update::Error-Mode=any
    """
    file(
        name=f"Add the repository of {vendor}",
        path=path,
        content=f"deb [arch={distribution().architecture} signed-by={key_path}] {url} {suite}\n",
        apply=Shell(verify, list=path),
    )
