"""Remove an apt repository."""

from cubekit.apt import remove_repository
from cubekit.login import become_root
from pyinfra.context import host
from repo_files import key_path, require_own_list

become_root()
name: str = host.data.REPO_NAME

require_own_list(name)
remove_repository(name, key_path=key_path(name))
