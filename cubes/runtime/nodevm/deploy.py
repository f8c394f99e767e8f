"""Install a version of Node.js for a user."""

import re

from cubekit.apt import distribution, packages
from cubekit.files import edit_file, with_first_line, with_line
from cubekit.login import as_user, become_root
from cubekit.shell import ensure, script, succeeds, words
from cubekit.users import require_user
from nodevm_layout import CSH_PATH, FISH_FILE, FISH_PATH, POSIX_PATH, version_name
from pyinfra.context import host
from pyinfra.operations import files

ARCHITECTURES = {"amd64": "x64", "armhf": "armv7l", "ppc64el": "ppc64le"}

# index.tab lists the releases, newest first; its tenth column names the LTS line.
INSTALL = """
    mkdir -p .nodevm/versions
    work=$(mktemp -d .nodevm/download.XXXXXX)
    trap 'rm -rf "$work"' EXIT
    fetch() { curl -fsSL --proto =https --connect-timeout 30 -o "$work/${1##*/}" "$mirror/$1"; }
    fetch index.tab
    release=$(awk -F '\\t' -v want="$version" 'NR > 1 && (want == "latest" ||
        (want == "lts" && $10 != "-") || index($1 ".", "v" want ".") == 1) { print $1; exit }
    ' "$work/index.tab")
    [ -n "$release" ] || { echo "$mirror has no Node.js $version" >&2; exit 1; }

    archive=node-$release-linux-$architecture.tar.gz
    fetch "$release/$archive"
    if [ -z "$sum" ]; then
        fetch "$release/SHASUMS256.txt"
        sum=$(awk -v name="$archive" '$2 == name { print $1 }' "$work/SHASUMS256.txt")
    fi
    [ "$(sha256sum <"$work/$archive")" = "$sum  -" ] ||
        { echo "$archive does not match its checksum" >&2; exit 1; }

    mkdir "$work/node"
    tar -xzf "$work/$archive" -C "$work/node" --strip-components=1 --no-same-owner
    "$work/node/bin/node" --version
    mv -T "$work/node" "$folder"
"""
# At depth 0, a package does not count as installed because another one depends on it.
NPM = 'PATH=$PWD/$folder/bin:$PATH; npm "$action" --global --prefix "$PWD/$folder" "$package" --depth=0'

become_root()
user: str = host.data.USER
in_home = as_user(user)
version = version_name(host.data.VERSION)
folder = f".nodevm/versions/{version}"
architecture = distribution().architecture


def first_present(*paths: str) -> str:
    """Return the first start-up file that the user has, or else the last one."""
    present = (path for path in paths if succeeds(f"test -e {path}", **in_home))
    return next(present, paths[-1])


shell = require_user(user).shell.rpartition("/")[2]
packages(name="Install what Node.js needs", names=["ca-certificates", "curl", "libatomic1"])
ensure(
    name=f"Install Node.js {version}",
    do=script(
        INSTALL,
        version=version,
        folder=folder,
        architecture=ARCHITECTURES.get(architecture, architecture),
        mirror=host.data.MIRROR.rstrip("/"),
        sum=host.data.SHA256,
    ),
    unless=script('test -x "$folder/bin/node"', folder=folder),
    **in_home,
)
files.link(name=f"Make {version} current", path=".nodevm/current", target=f"versions/{version}", **in_home)
if alias := host.data.ALIAS:
    files.link(name=f"Call it {alias}", path=f".nodevm/aliases/{alias}", target=f"../versions/{version}", **in_home)

if shell == "bash":
    # At the top, because the usual .bashrc returns early for `ssh host command`.
    edit_file(name="Put Node.js on PATH", path=".bashrc", content=with_first_line(POSIX_PATH), **in_home)
    start_up, line = first_present(".bash_profile", ".bash_login", ".profile"), POSIX_PATH
elif shell in ("csh", "tcsh"):
    start_up, line = first_present(".tcshrc", ".cshrc"), CSH_PATH
elif shell == "fish":
    start_up, line = FISH_FILE, FISH_PATH
else:
    start_up, line = ".zshenv" if shell == "zsh" else ".profile", POSIX_PATH
edit_file(name="Put Node.js on PATH at login", path=start_up, content=with_line(line), **in_home)

for package in words(host.data.GLOBAL_PACKAGES):
    # npm cannot tell whether a tag such as @latest is installed, so any version meets one.
    installed = re.sub(r"(?<=.)@[A-Za-z].*", "", package)
    ensure(
        name=f"Install {package}",
        do=script(NPM, folder=folder, action="install", package=package),
        unless=script(NPM, folder=folder, action="ls", package=installed),
        **in_home,
    )
