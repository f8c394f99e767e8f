"""Go back to an earlier release, with the commands and the environment that it ran with."""

import os

from cubekit.login import become_root
from cubekit.releases import WITH_SECRETS, Application
from cubekit.shell import output, require, succeeds, warn
from pyinfra.context import host

LIST = """
    for version in $(versions); do
        title=$(title "$version") folder=$(release_of "$version")
        if [ "$title" = "$folder" ]; then echo "$folder"; else printf '%s (%s)\\n' "$title" "$folder"; fi
    done
"""
SECRETS_ARE_UNNAMED = '[ ! -e "$home/active/.secrets" ] && [ "$(head -n 1 "$home/active/env")" = "$mark" ]'
OR_EXPLAIN = ' || { echo "journalctl -u $app has its log; choose another release with TO"; exit 1; }'

app = Application(host.data.APP, host.data.HEALTH_TIMEOUT)
wanted: str = host.data.TO
check_only: bool = host.data.CHECK_ONLY


def lines(commands: str) -> list[str]:
    return output(app.script(commands, wanted=wanted)).splitlines()


def undo() -> None:
    if not succeeds(app.script("switched_in_this_run", run=app.run)):
        app.conclude()
        return
    app.require_free_units('$(processes "$(undo_line 2)")')
    rejected = "".join(lines("undo_line 4"))
    with app.switching("Undo this run's switch", switch=f"undo_switch{OR_EXPLAIN}", switched="false"):
        pass  # The whole change is the switch.
    # An attempt that failed is nothing to go back to.
    app.conclude('[ -z "$rejected" ] || rm -r "$home/$rejected"', rejected=rejected)


def refuse(labels: list[str]) -> None:
    known = ", ".join(dict.fromkeys(lines(LIST)))
    problem = f"{app.name} has no {f'release {wanted} that was ever active' if wanted else 'earlier release'}"
    if labels:
        problem, known = f"{wanted} is the start of several labels of {app.name}", ", ".join(labels)
    if not check_only:
        app.conclude()
    hint = f"set TO to one of: {known}" if known else "check APP, or deploy it with app:release"
    require(name="Require a release to go back to", that=False, problem=problem, hint=hint)


def go_back(version: str, label: str) -> None:
    title = label or lines(f"title {version}")[0]
    if succeeds(app.script(f"alike active {version}")):
        host.log(f"{app.name} is at {title} already{'' if wanted else '; TO goes further back'}")
    elif succeeds(app.script(SECRETS_ARE_UNNAMED, mark=WITH_SECRETS)):
        warn(f"an earlier app:release did not note which variables are secret, so {title} gets the secrets that it had")
    with app.switching(
        f"Go back to the release {title}", switch=f"go_back {version}{OR_EXPLAIN}", switched=f"alike active {version}"
    ):
        pass
    app.conclude('label active "$label"', label=label)


def roll_back() -> None:
    labels = [line.partition(" ")[2] for line in lines('matches "$wanted"')] if wanted else []
    version = "".join(lines('destination "$wanted"'))
    if not version:
        refuse(labels)
        return
    app.require_free_units(f"$(processes {version})")
    require(
        name="Require environments whose secrets can be told apart",
        that=app.script(f"can_take_secrets {version}"),
        problem=f"{app.home}/active/env or {app.home}/{version}/env was edited by hand",
        hint='give each of its lines the form NAME="value"',
    )
    releases = sorted(set(host.data.SAME_ON_ALL))
    require(
        name="Require that all hosts go to one release",
        that=len(releases) <= 1,
        problem=f"{wanted} names different releases on different hosts: {', '.join(releases)}",
        hint="set TO to one of these; if the hosts run different builds, roll each kind back with --limit",
    )
    if host.data.BY_ROLL:
        app.require_port(lines(f"port_of {version}")[0])
    if not check_only:
        go_back(version, labels[0] if labels else "")


become_root()
app.require_address(host.data.NETWORK)
if os.environ.get("NOPY_ON_FAILURE") and not wanted and not check_only:
    undo()
else:
    roll_back()
