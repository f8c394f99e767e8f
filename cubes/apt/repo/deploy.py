"""Add a signed apt repository."""

from urllib.parse import urlsplit

from cubekit.apt import distribution, other_sources, repository
from cubekit.login import become_root
from cubekit.shell import require, words
from pyinfra.context import host
from repo_files import MARK, key_path, require_own_list

become_root()
name: str = host.data.REPO_NAME
key_url: str = host.data.KEY_URL
token: str = host.data.APT_TOKEN or ""
address = urlsplit(host.data.REPO_URL)
place = address.netloc.rpartition("@")[2] + address.path
url = f"{address.scheme}://{place}"
suite: str = host.data.SUITE or distribution().release
# A flat repository has no components.
components = [] if suite.endswith("/") else words(host.data.COMPONENTS) or ["main"]

require_own_list(name)
others = other_sources(name, url=url, suite=suite, key_path=key_path(name))
require(
    name="Require that no other list names the repository",
    that=not others,
    problem=f"{url} {suite} is in {', '.join(others)} already, and apt rejects a second entry with another key",
    hint="remove that entry, or do without this cube",
)
repository(
    name,
    url=url,
    suite=" ".join([suite, *components]),
    key_url=key_url,
    key_path=key_path(name),
    heading=f"{MARK}, with the key from <{key_url}>.",
    credentials=f"machine {place} login {address.username} password {token}" if token else "",
)
