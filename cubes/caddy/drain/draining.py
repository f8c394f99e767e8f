"""Moves a backend out of a site and back, so that it gets no request at any point while it is drained."""

from cubekit.backends import HEALTH_INTERVAL, Backends, backends_on_host
from cubekit.caddy import find_site, reloading, sites_on_host
from cubekit.files import edit_file
from cubekit.shell import ensure, require, script, warn
from pyinfra.operations import files, server

# A WebSocket may stay open for ever, so the wait has an end. If Caddy does not tell, it lasts that long.
_IDLE = """
    idle() {
        ! systemctl -q is-active caddy || curl -qfs --noproxy '*' --max-time 2 localhost:2019/reverse_proxy/upstreams |
            tr '}' '\\n' | grep -F "\\"address\\":\\"$address\\"" | grep -q '"num_requests":0'
    }
"""
_WAIT = """
    deadline=$(($(date +%s) + wait))
    until idle || [ "$(date +%s)" -ge $deadline ]; do sleep 0.2; done
"""


def _hold(backends: Backends) -> None:
    """Add the operations after which requests wait whenever the sole backend does not answer."""
    with reloading("Reload Caddy", paths=[backends.file], sites="", hint=""):
        edit_file(name="Add the route that holds requests", path=backends.file, content=backends.routes())
    files.file(
        name=f"Hold requests while {backends.addresses[0]} is away",
        path=backends.hold_marker,
        mode="644",
        create_remote_dir=False,
    )


def _require_unused(address: str, domains: str) -> None:
    """Fail if a site sends requests to the backend. DOMAIN names none, so it may be a typo for that one."""
    for site in sites_on_host():
        backends = backends_on_host(site)
        require(
            name=f"Require that {site.names[0]} does not use {address}",
            that=address not in backends.addresses or address in backends.drained,
            problem=f"there is no site {domains}, and {site.names[0]} would go on sending requests to {address}",
            hint=f"correct DOMAIN; to add a name, put it after {site.names[0]} there",
        )


def set_drained(domains: str, address: str, drained: bool, *, wait: int, force: bool, hold_sole: int = 0) -> None:
    """Add the operations that drain a backend of a site, or put it back."""
    address = address.lower()
    site = find_site(domains)
    if not site:
        if drained and not force:
            _require_unused(address, domains)
        warn(f"there is no site {domains} yet, so nothing to do")
        return
    before = backends_on_host(site)
    marker = before.marker(address)
    require(
        name="Require a site with backends",
        that=bool(before.addresses),
        problem=f"{site.names[0]} is not a site of caddy:proxy",
        hint="check DOMAIN, or deploy the site with caddy:proxy",
    )
    if address not in before.addresses and marker not in before.markers:
        warn(f"{address} is not yet among the backends {' '.join(before.addresses)}")
        return
    if drained and hold_sole and before.addresses == [address]:
        _hold(before._replace(hold_timeout=hold_sole))
        return

    after = before._replace(markers=before.markers | {marker} if drained else before.markers - {marker})
    hint = "first mend or put back another backend, or go ahead with FORCE=true"
    others = f"; drained: {', '.join(before.drained)}" if before.drained else ""
    require(
        name="Require that a backend is left",
        that=force or after.drained != after.addresses or before.drained == after.drained,
        problem=f"this would take {site.names[0]} down: {address} is the last backend that is not drained{others}",
        hint=hint,
    )
    protected = "" if force or not drained else site.file

    def route() -> None:
        with reloading("Reload Caddy", paths=[after.file], sites=protected, hint=hint):
            edit_file(name="Route around the drained backends", path=after.file, content=after.routes())

    # The routes that are ready know of one marker at a time, so a second one exists only while another route rules.
    if drained:
        route()
        with reloading("Check that the site stays up", paths=[marker], sites=protected, hint=hint, reload=False):
            files.file(name=f"Drain {address}", path=marker, mode="644", create_remote_dir=False)
        if wait and address in after.addresses:
            ensure(
                name="Let its requests end",
                do=script(_IDLE + _WAIT, address=address, wait=str(wait)),
                unless=script(_IDLE + "    idle", address=address),
            )
    else:
        put_back = files.file(name=f"Put {address} back", path=marker, present=False)
        route()
        if before.hold_marker in before.markers:
            files.file(name="Hold no more requests", path=before.hold_marker, present=False)
        # Or the next backend could be drained while this one still counts as unhealthy.
        server.shell(name="Wait for a health check", commands=f"sleep {HEALTH_INTERVAL}", _if=put_back.did_change)
