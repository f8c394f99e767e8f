"""Loads the config and the inventory as pyinfra would in the user's folder, though the script runs in the cube's."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from typing import Any

from nopy_channel import channel
from nopy_limit import within_limit
from nopy_patch import Function, around
from pyinfra.api.host import Host, HostData
from pyinfra_cli import exceptions, inventory, util

PATH_KEYS = ("ssh_key", "ssh_config_file", "ssh_known_hosts_file")


class Unset(dict[str, None]):
    """The optional keys that have no value."""


class Missing(dict[str, None]):
    """Fails the read of a required key that a removal was not given, which get() would turn into None."""

    def __missing__(self, key: str) -> None:
        if key in channel.job["missing"]:
            raise ValueError(f"no value for {key}, which the removal reads; {channel.job['missing'][key]}")
        raise KeyError(key)


def drop_shadowing_modules(folder: str, other: str) -> None:
    """Two folders may each have a module of one name, and neither may get the other's."""
    for name, module in list(sys.modules.items()):
        top, source = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__") or ""
        if source.startswith(f"{folder}/{top}") and PathFinder.find_spec(top, [other]):
            del sys.modules[name]


@contextmanager
def in_project() -> Iterator[None]:
    cube, project, search = os.getcwd(), channel.job["project"], channel.job["inventoryPath"]
    if project == cube:
        yield
        return
    imported = len(sys.modules)
    if os.path.exists("config.py"):
        drop_shadowing_modules(cube, project)
    if "." in sys.path:  # Python would remember it as the project
        sys.path.remove(".")
    at = sys.path.index(cube)
    sys.path[at:at] = added = [search, project] if search else [project]
    os.chdir(project)
    try:
        yield
    finally:
        os.chdir(cube)
        for folder in added:
            sys.path.remove(folder)
        if len(sys.modules) != imported:
            drop_shadowing_modules(project, cube)


def give_values(host: Host, planned: dict[str, Any], is_deployed: bool) -> None:
    """Let the host's own data take the place of defaults, once nopy has put it through the schema."""
    data = host.data.dict()
    own = {key: data[key] for key in channel.job["open"] if key in data}
    values, unset = planned, channel.job["unset"]
    if not is_deployed:  # a script may read its data, but a fault in that must not stop the others
        values = planned | own
        unset = [key for key in unset if key not in own]
    elif own or channel.job["expects"]:
        for key, value in own.items():
            try:
                json.dumps(value, allow_nan=False)
            except (TypeError, ValueError) as error:
                raise exceptions.CliError(f"{host.name}: {key} must be plain JSON data: {error}") from None
        reply = channel.ask("complete", host=host.name, data=own)
        if "error" in reply:
            raise exceptions.CliError(reply["error"])
        values, unset = reply.get("values", {}), reply.get("unset", [])
    for key, value in values.items():
        if key not in unset:
            setattr(host.data, key, value)
    if is_deployed:
        vars(host.data)["datas"] += (Missing(),)
    vars(host.data)["datas"] += (Unset.fromkeys(unset),)
    for key in PATH_KEYS:
        if data.get(key) and os.path.exists(path := os.path.join(channel.job["project"], data[key])):
            setattr(host.data, key, path)


def apply() -> None:
    @around(util, "exec_file")
    def with_the_cubes_config(exec_file: Function, filename: str, *arguments: Any, **options: Any) -> Any:
        if filename != channel.job["config"]:
            return exec_file(filename, *arguments, **options)
        with in_project():
            exec_file(filename)
        own = os.path.abspath("config.py")
        return own != filename and os.path.exists(own) and exec_file(own)

    @around(inventory, "_get_group_data")
    def over_the_cubes(load: Function, folder: str) -> Any:
        cubes = os.path.join(channel.job["cube"], "group_data")
        groups = load(cubes) if folder == os.path.join(channel.job["project"], "group_data") != cubes else {}
        for name, data in load(folder).items():
            groups.setdefault(name, {}).update(data)
        return groups

    @around(inventory, "make_inventory")
    def from_project(make_inventory: Function, _name: str, override_data: dict[str, Any], **options: Any) -> Any:
        lowered = {*channel.job["open"], *channel.job["unset"]}
        planned = {key: override_data.pop(key) for key in lowered & override_data.keys()}
        with in_project():
            hosts = make_inventory(channel.job["inventory"], override_data, **{**options, "cwd": os.getcwd()})
        deployed = set(within_limit(hosts))
        for host in hosts:
            give_values(host, planned, host in deployed)
        return hosts

    @around(inventory, "_resolves_to_host")
    def never(_original: Function, _name: str) -> bool:
        """nopy passes each host as a list, so what comes here is an inventory that is missing."""
        return False

    @around(HostData, "get")
    def with_fallback(get: Function, data: HostData, key: str, default: Any = None) -> Any:
        *given, last = data.datas
        if isinstance(last, Unset) and key in last and not any(key in (d() if callable(d) else d) for d in given):
            return default
        return get(data, key, default)
