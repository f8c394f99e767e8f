"""Go back to an earlier release, with the command and the environment that it ran with."""

from cubekit.login import become_root
from cubekit.releases import Application
from cubekit.shell import output, require
from pyinfra.context import host

# The active version comes first, so that going to its release changes nothing.
LIST = """
    for version in $(linked active) $(newest_first); do
        [ ! -d "$home/$version/release" ] || echo "$version $(release_of "$version")"
    done
"""
SWITCH = """
    point active "$version"
    restart || { echo "journalctl -u $app has its log; choose another release with TO"; exit 1; }
"""

app = Application(host.data.APP, host.data.HEALTH_TIMEOUT)
wanted: str = host.data.TO

become_root()
releases = dict(line.split() for line in output(app.script(LIST)).splitlines())
if wanted:
    version = next((version for version, release in releases.items() if release == wanted), "")
else:
    version = output(app.script("way_back"))
known = " ".join(dict.fromkeys(releases.values()))
require(
    name="Require a release to go back to",
    that=version in releases,
    problem=f"{app.name} has no {f'release {wanted} that was ever active' if wanted else 'earlier release'}",
    hint=f"set TO to one of: {known}" if known else "check APP, or deploy it with app:release",
)
if version in releases:
    with app.switching(
        f"Go back to the release {releases[version]}",
        switch=SWITCH,
        switched='[ "$(linked active)" = "$version" ]',
        version=version,
    ):
        pass  # The whole change is the switch.
