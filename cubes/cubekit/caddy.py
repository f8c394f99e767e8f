"""Where the Caddy cubes keep their configuration, and how they change it."""

from contextlib import AbstractContextManager

from .shell import script
from .transaction import transaction

CADDYFILE = "/etc/caddy/Caddyfile"
SITES = "/etc/caddy/nopy"

# Holds the `tls` directive that each HTTPS site imports, and a comment if new sites are to be plain.
TLS_FILE = f"{SITES}/tls"
TLS_OFF = "# off"

# Prints "up|down NAME certificate|page" for each site. Caddy's own error pages are empty.
_SURVEY = """
    survey() {
        cat $sites 2>/dev/null | sed -n 's/^\\([^#[:space:]].*\\) {$/\\1/p' | tr -s ', ' '\\n' | while read -r site; do
            name=${site#http://}
            asked=$(echo "$name" | sed 's/^\\*/any/')
            scheme=http
            if [ "$name" = "$site" ]; then
                scheme=https
                timeout 5 openssl s_client -connect 127.0.0.1:443 -servername "$asked" </dev/null 2>/dev/null |
                    openssl x509 -noout -checkhost "$asked" 2>/dev/null | grep -q 'does match' && is=up || is=down
                echo "$is $name certificate"
            fi
            case $(curl -qsk --noproxy '*' --max-time 5 --connect-to ::127.0.0.1: -o /dev/null \\
                -w '%{http_code} %{size_download}' "$scheme://$asked/") in
            [23]* | 401* | 4??" "[1-9]*) echo "up $name page" ;;
            *) echo "down $name page" ;;
            esac
        done
    }
"""

# Validating opens logs and creates keys, which have to belong to the service's user.
_RELOAD = """
    runuser -u caddy -- caddy validate --adapter caddyfile --config "$config"
    touch "$record/reloaded"
    systemctl reload-or-restart caddy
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


def reloading(name: str, *, paths: list[str], sites: str, hint: str) -> AbstractContextManager[None]:
    """Return a transaction that validates and reloads, and fails if that takes a site down.

    `sites` is a pattern for the files whose sites could be affected.
    """
    return transaction(
        name,
        paths=paths,
        save=script(_SURVEY + '    survey >"$record/before"', sites=sites),
        apply=script(_SURVEY + _RELOAD, config=CADDYFILE, sites=sites, hint=hint),
        undo='[ ! -e "$record/reloaded" ] || systemctl reload-or-restart caddy',
    )
