"""Run a migration with the release that was shipped last."""

from cubekit.login import become_root
from cubekit.releases import Application
from cubekit.shell import require, script
from pyinfra.context import host
from pyinfra.operations import server

IS_SHIPPED = '[ -d "$staged" ] && { [ -z "$wanted" ] || [ "$(readlink "$staged")" = "$wanted" ]; }'
# Afterwards `run` uses what it did before, so that no nightly job gets a release that may yet be rejected.
MIGRATE = """
    if ! run_uses_staged; then
        trap withdraw_shipped EXIT
        have_run_use_staged
    fi
    "$home/run" bash --norc -eo pipefail -c "$command" </dev/null
"""

app = Application(host.data.APP)
command: str = host.data.MIGRATE.replace("\r\n", "\n")
wanted: str = host.data.RELEASE_DIR

if any(host.data.MIGRATE_IF):
    become_root()
    require(
        name="Require a release to migrate with",
        that=script(IS_SHIPPED, staged=f"{app.home}/next/release", wanted=wanted),
        problem=f"{wanted} is not what was shipped last" if wanted else f"{app.name} has no release",
        hint="first ship it with app:release ACTIVATE=false",
    )
    server.shell(name="Run the migration", commands=app.script(MIGRATE, command=command))
