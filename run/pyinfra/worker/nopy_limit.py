"""pyinfra's --limit and --exclude, of which older releases lack the second, and which only warn of a mistake."""

from fnmatch import fnmatch
from typing import Any

from nopy_channel import channel
from nopy_patch import Function, around
from pyinfra.api.exceptions import NoGroupError
from pyinfra.api.host import Host
from pyinfra.api.inventory import Inventory
from pyinfra.api.state import State
from pyinfra_cli.exceptions import CliError

# The patterns that have matched a host.
matched: set[str] = set()


def hosts_of(inventory: Inventory, pattern: str) -> set[Host]:
    name = pattern.removeprefix("!")
    try:
        hosts = set(inventory.get_group(name))
    except NoGroupError:
        hosts = {host for host in inventory if fnmatch(host.name, name)}
    if hosts:
        matched.add(pattern)
    elif pattern not in channel.job["matched"]:
        raise CliError(f"--limit: {pattern} matches no group or host of the inventory")
    return hosts


def within_limit(inventory: Inventory) -> list[Host]:
    chosen = [hosts_of(inventory, pattern) for pattern in channel.job["limit"] if not pattern.startswith("!")]
    excluded = [hosts_of(inventory, pattern) for pattern in channel.job["limit"] if pattern.startswith("!")]
    kept = set.union(*chosen or [set(inventory)]).difference(*excluded)
    return [host for host in inventory if host in kept]


def apply() -> None:
    @around(State, "init")
    def limited(initialise: Function, state: State, inventory: Inventory, *arguments: Any, **options: Any) -> None:
        if channel.job["limit"]:
            options["initial_limit"] = within_limit(inventory)
        initialise(state, inventory, *arguments, **options)
