"""Packages, and the repositories that they come from.

`apt.packages` fails at a lock or after an interrupted dpkg, and at every run it
refreshes the lists and installs a virtual package, NAME=1.2* or NAME/RELEASE again.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from io import StringIO
from typing import NamedTuple

from pyinfra.api.operation import operation
from pyinfra.operations import files

from .apt_sources import Entry, read_entries, with_stanza
from .files import edit_file, remove_file
from .shell import Commands, ensure, output, require, script, succeeds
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


_REMOVE = """
    patiently dpkg --force-confdef --force-confold --configure --pending || true
    patiently apt-get "$action" -qy -o APT::Get::AutomaticRemove=false -- $names
"""
_WOULD_GO = """
    apt-get remove --simulate -o APT::Get::AutomaticRemove=false -- $names | awk '$1 == "Remv" { print $2 }'
"""


def _without_architecture(name: str) -> str:
    return name.partition(":")[0]


def _on_host(names: Sequence[str], *, or_configured: bool = False) -> list[str]:
    gone = {"not-installed"} if or_configured else {"not-installed", "config-files"}
    rows = [line.split("\t") for line in output(script(_LIST)).splitlines()]
    there = {spelling for row in rows if row[0] not in gone for spelling in (row[1], f"{row[1]}:{row[2]}")}
    return [name for name in names if name in there]


@operation()
def require_removable(*, names: Sequence[str]) -> Commands:
    """Fail if apt would take other packages away with these."""
    installed = _on_host(names)
    going = output(script(_WOULD_GO, names=" ".join(installed))).split() if installed else []
    named = set(map(_without_architecture, names))
    others = " ".join(name for name in going if _without_architecture(name) not in named)
    yield from require._inner(
        that=not others,
        problem=f"refusing to remove {' '.join(installed)}: apt would also remove {others}",
        hint=f"if they may go, first run: nopy uninstall apt:install PACKAGES='{others}'",
    )


@operation()
def remove_packages(*, names: Sequence[str], purge: bool = False) -> Commands:
    """Remove packages, and with `purge` their configuration. What they depend on stays.

    It fails rather than remove a package that is not named.
    """
    if going := _on_host(names, or_configured=purge):
        yield from require_removable._inner(names=names)
        yield script(_PATIENTLY + _REMOVE, names=" ".join(going), action="purge" if purge else "remove")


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


_FETCH_KEY = """
    new=$(mktemp "$key.XXXXXX")
    trap 'rm -f "$new"' EXIT
    curl -sSLf --proto =https --max-time 45 -o "$new" -- "$url"
    chmod 644 "$new"
    mv -f "$new" "$key"
"""
# apt tells the form of a key by the name of its file, and vendors name theirs freely.
_UNARMOR = """
    if [ "${key##*.}" = gpg ] && grep -q '^-----BEGIN PGP PUBLIC KEY' "$key"; then
        text=$(tr -d '\\r' <"$key" | sed -n '/^-----BEGIN/,/^-----END/p' | grep -vE '^(-----|=....$)|:')
        echo "$text" | base64 -di >"$key"
    fi
"""
_VERIFY = """
    patiently apt-get update -q -o Dir::Etc::SourceList="$list" -o Dir::Etc::SourceParts=- \\
        -o APT::Get::List-Cleanup=0 -o APT::Update::Error-Mode=any
    # Of a component or an architecture that the repository lacks, apt only warns.
    case $said in *"Skipping acquire of configured file"*/Packages*) exit 1 ;; esac
"""


def source_list(vendor: str) -> str:
    """Return the file that names a vendor's repository."""
    return f"/etc/apt/sources.list.d/{vendor}.list"


def _credentials_file(vendor: str) -> str:
    return f"/etc/apt/auth.conf.d/nopy-{vendor}.conf"


def _stanza_file(vendor: str) -> str:
    return f"/etc/apt/sources.list.d/{vendor}.sources"


class _Sources(NamedTuple):
    """The host's entries: the stanzas that a vendor's list has become, and those that are not the vendor's."""

    stanzas: list[Entry]
    others: list[Entry]

    @classmethod
    def read(cls, vendor: str, key_path: str) -> "_Sources":
        entries = [entry for entry in read_entries() if entry.file != source_list(vendor)]
        stanzas = [entry for entry in entries if entry.file == _stanza_file(vendor) and key_path in entry.keys]
        return cls(stanzas, [entry for entry in entries if entry not in stanzas])

    def other_files(self, url: str, suite: str) -> list[str]:
        return sorted({entry.file for entry in self.others if entry.names(url, suite.split()[0])})


def other_sources(vendor: str, *, url: str, suite: str, key_path: str = "/") -> list[str]:
    """Return the files that name a repository, other than in the vendor's own list or in a stanza with its key."""
    return _Sources.read(vendor, key_path).other_files(url, suite)


def repository(
    vendor: str, *, url: str, suite: str, key_url: str, key_path: str, heading: str = "", credentials: str = ""
) -> None:
    """Add a vendor's repository, which its key alone may sign.

    `suite` holds the components too. `heading` is a comment for the list, and a new
    one has the key fetched again. `credentials` is a line for apt's auth.conf. A
    repository that another file names already is left as it is: apt rejects two
    entries with different keys. A list that has become a .sources stays one.
    """
    sources = _Sources.read(vendor, key_path)
    if sources.other_files(url, suite):
        return
    list_path, secrets = source_list(vendor), _credentials_file(vendor)
    path = _stanza_file(vendor) if sources.stanzas else list_path
    architecture = distribution().architecture
    comment = f"# {heading}\n" if heading else ""
    folder = key_path.rpartition("/")[0]
    # A key without its entry may be an old one.
    is_known = succeeds(script('grep -qF -e "$heading" "$path"', path=path, heading=heading))

    packages(name="Install the download tools", names=["ca-certificates", "curl"])
    files.directory(name=f"Create {folder}", path=folder, mode="755")
    with transaction(
        f"Verify the repository of {vendor}",
        paths=sorted({key_path, path, list_path, secrets}),
        apply=script(_UNARMOR + _PATIENTLY + _VERIFY, list=path, key=key_path),
    ):
        ensure(
            name=f"Fetch the signing key of {vendor}",
            do=script(_FETCH_KEY, url=key_url, key=key_path),
            unless=script('[ "$(stat -L -c %a "$key")" = 644 ]', key=key_path) if is_known else "false",
        )
        if credentials:
            edit_file(name="Store the token", path=secrets, content=f"{credentials}\n", mode="600", secret=True)
        if sources.stanzas:
            stanza = comment + _stanza(url, suite, architecture, key_path)
            edit_file(
                name=f"Update the repository of {vendor}",
                path=path,
                content=lambda text: with_stanza(text, key_path, stanza),
            )
            remove_file(name="Remove its second entry", path=list_path)
        else:
            line = f"deb [arch={architecture} signed-by={key_path}] {url} {suite}\n"
            files.put(name=f"Add the repository of {vendor}", src=StringIO(comment + line), dest=path, mode="644")


def _stanza(url: str, suite: str, architecture: str, key_path: str) -> str:
    name, _, components = suite.partition(" ")
    fields = {"Types": "deb", "URIs": url, "Suites": name, "Components": components}
    fields |= {"Architectures": architecture, "Signed-By": key_path}
    return "\n".join(f"{field}: {value}" for field, value in fields.items() if value)


def remove_repository(vendor: str, *, key_path: str) -> None:
    """Remove what `repository` added, in either format. A key that another entry names stays."""
    sources = _Sources.read(vendor, key_path)
    path, backup = _stanza_file(vendor), f"{source_list(vendor)}.bak"
    remove_file(name=f"Remove the repository of {vendor}", path=source_list(vendor))
    if sources.stanzas and any(entry.file == path for entry in sources.others):
        edit_file(name="Remove its stanza", path=path, content=lambda text: with_stanza(text, key_path, ""))
    elif sources.stanzas:
        remove_file(name="Remove its stanza", path=path)
    if succeeds(script('grep -qF -e "$key" "$backup"', key=key_path, backup=backup)):
        remove_file(name="Remove apt's copy of its list", path=backup)
    remove_file(name="Remove its token", path=_credentials_file(vendor), secret=True)
    if not any(key_path in entry.keys for entry in sources.others):
        files.file(name="Remove its signing key", path=key_path, present=False)
