"""Where the Caddy cubes keep their configuration, and how they change it."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from pyinfra.api.exceptions import DeployError
from pyinfra.operations import files

from .files import remove_file
from .shell import ensure, output, require, script, warn, words
from .transaction import transaction

CADDYFILE = "/etc/caddy/Caddyfile"
SITES = "/etc/caddy/nopy"
IMPORT_SITES = f"import {SITES}/*.caddy"

# Holds the `tls` directive that each HTTPS site imports, and a comment if new sites are to be plain.
TLS_FILE = f"{SITES}/tls"
TLS_OFF = "# off"

_STATIC_FILES = """\
\troot * "{root}"
\t@dotfile_below path_regexp [^/]/+\\.
\t@dotfile_on_top {{
\t\tpath_regexp ^/+\\.
\t\tnot path_regexp ^/+\\.well-known(/|$)
\t}}
\troute {{
\t\trespond @dotfile_below 404
\t\trespond @dotfile_on_top 404
\t\ttry_files {{path}} {{path}}/index.html /index.html
\t\tfile_server
\t}}"""

# Prints "up|down NAME certificate|page|backend" for each site. Caddy's own error pages are empty.
# Where files answer at /, the first of BACKEND_PATHS tells of the backends.
_SURVEY = """
    ask() {
        curl -qsk --noproxy '*' --max-time 5 --connect-to ::127.0.0.1: -o /dev/null \\
            -w '%{http_code} %{size_download}' "$scheme://$asked$1" || true
    }
    survey() { for file in $sites; do [ ! -f "$file" ] || survey_file "$file"; done; }
    survey_file() {
        backend_path=$(awk '$1 == "@backends" { print $3 }' "$1")
        sed -n 's/^\\([^#[:space:]].*\\) {$/\\1/p' "$1" | tr -s ', ' '\\n' | while read -r site; do
            name=${site#http://}
            asked=$(echo "$name" | sed 's/^\\*/any/')
            scheme=http
            if [ "$name" = "$site" ]; then
                scheme=https
                timeout 5 openssl s_client -connect 127.0.0.1:443 -servername "$asked" </dev/null 2>/dev/null |
                    openssl x509 -noout -checkhost "$asked" 2>/dev/null | grep -q 'does match' && is=up || is=down
                echo "$is $name certificate"
            fi
            case $(ask /) in
            [23]* | 401* | 4??" "[1-9]*) echo "up $name page" ;;
            *) echo "down $name page" ;;
            esac
            [ -z "$backend_path" ] || case $(ask "$backend_path") in
            [234]*) echo "up $name backend" ;;
            *) echo "down $name backend" ;;
            esac
        done
    }
"""

# Validating opens logs and creates keys, which have to belong to the service's user.
_RELOAD = """
    runuser -u caddy -- caddy validate --adapter caddyfile --config "$config"
    touch "$record/reloaded"
    systemctl reload-or-restart caddy
"""
_KEEPS_SITES_UP = """
    grep -q ^up "$record/before" || exit 0
    start=$(date +%s)
    while
        survey >"$record/after"
        lost=$(sed -n 's/^down/up/p' "$record/after" | grep -xFf "$record/before")
    do
        # An authority needs time to issue a certificate.
        grep -q '^down .* certificate' "$record/after" && patience=30 || patience=2
        if [ $(($(date +%s) - start)) -ge $patience ]; then
            echo "$lost" | sed 's/^up \\(.*\\) \\(.*\\)/this would take \\1 down: it has no working \\2 any more/'
            echo "$hint"
            exit 1
        fi
        sleep 1
    done
"""


def reloading(
    name: str, *, paths: list[str], sites: str, hint: str, reload: bool = True
) -> AbstractContextManager[None]:
    """Return a transaction that validates and reloads, and fails if that takes a site down.

    `sites` is a pattern for the files whose sites have to stay up, if any. Turn `reload`
    off for files that Caddy looks at for each request.
    """
    sites = sites or "/dev/null"
    apply = _SURVEY + (_RELOAD if reload else "") + _KEEPS_SITES_UP
    return transaction(
        name,
        paths=paths,
        save=script(_SURVEY + '    survey >"$record/before"', sites=sites),
        apply=script(apply, config=CADDYFILE, sites=sites, hint=hint),
        undo='[ ! -e "$record/reloaded" ] || systemctl reload-or-restart caddy',
    )


class Site(NamedTuple):
    """A site on the host. Its other files are named `stem`+SOMETHING."""

    stem: str
    names: list[str]

    @property
    def file(self) -> str:
        return f"{self.stem}.caddy"


def domain_names(domains: str) -> list[str]:
    """Return the names in the variable DOMAIN, without any http://."""
    return list(dict.fromkeys(word.removeprefix("http://") for word in words(domains.lower())))


def site_for(domains: str) -> Site:
    """Return the site that the variable DOMAIN describes."""
    names = domain_names(domains)
    return Site(f"{SITES}/{names[0].replace('*', '_')}", names)


def sites_on_host() -> list[Site]:
    """Return the sites that the cubes have added."""
    listing = output(script("grep -sH -m 1 '^[^#[:space:]].* {$' $folder/*.caddy || true", folder=SITES))
    rows = (line.removesuffix("{").partition(".caddy:") for line in listing.splitlines())
    return [Site(stem, domain_names(addresses)) for stem, _, addresses in rows]


def find_site(domains: str) -> Site | None:
    """Return the site that serves one of the names in DOMAIN, and fail if several do."""
    sites = [site for site in sites_on_host() if set(site.names) & set(domain_names(domains))]
    if len(sites) > 1:
        names = " and ".join(site.names[0] for site in sites)
        raise DeployError(f"DOMAIN names several sites: {names}\nrun the cube once for each")
    return sites[0] if sites else None


def static_files(root: str) -> str:
    """Return the directives that serve a built application from a folder, or none if there is no folder."""
    return _STATIC_FILES.format(root=root) if root else ""


def write_site(domains: str, template: str, **values: Any) -> None:
    """Add the operation that writes a site's file. The template gets `addresses` and `tls_file` too."""
    site = site_for(domains)
    lines = output(script('cat "$tls" "$site" 2>/dev/null || true', tls=TLS_FILE, site=site.file)).splitlines()
    plain = TLS_OFF in lines
    schemes = {name: "http://" * (plain or f"http://{name}" in words(domains.lower())) for name in site.names}
    header = next((line for line in lines if line.endswith(" {")), "")
    for name in domain_names(header.removesuffix("{")):
        if name not in site.names:
            warn(f"{name} is not in DOMAIN any more, and will not be served")
    files.template(
        name=f"Serve {', '.join(site.names)}",
        src=template,
        dest=site.file,
        mode="644",
        create_remote_dir=False,
        addresses=[scheme + name for name, scheme in schemes.items()],
        tls_file="" if all(schemes.values()) else TLS_FILE,
        **values,
    )


def remove_site(domains: str) -> None:
    """Take a site away, provided that DOMAIN has all its names."""
    site = find_site(domains) or Site(site_for(domains).stem, [])
    others = " ".join(name for name in site.names if name not in domain_names(domains))
    require(
        name="Require that DOMAIN names the whole site",
        that=not others,
        problem=f"this would take {others} down too",
        hint="name all of the site's domains in DOMAIN, or deploy the site again with fewer",
    )
    with reloading("Reload Caddy", paths=[site.file], sites="", hint=""):
        remove_file(name=f"Stop serving {', '.join(domain_names(domains))}", path=site.file)
    ensure(
        name="Forget the site's backends",
        do=script('rm -f "$stem"+*', stem=site.stem),
        unless=script('! ls "$stem"+*', stem=site.stem),
    )
