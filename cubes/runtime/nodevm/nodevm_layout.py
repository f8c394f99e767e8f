"""What the cube keeps in a home."""

NVM_SPELLINGS = {"lts/*": "lts", "--lts": "lts", "node": "latest"}

POSIX_PATH = 'export PATH="$HOME/.nodevm/current/bin:$PATH"'
CSH_PATH = 'setenv PATH "$HOME/.nodevm/current/bin:$PATH"'
FISH_PATH = 'set -gx PATH "$HOME/.nodevm/current/bin" $PATH'
FISH_FILE = ".config/fish/conf.d/nodevm.fish"


def version_name(version: str) -> str:
    """Return the name of a version's folder in ~/.nodevm/versions."""
    return NVM_SPELLINGS.get(version, version).removeprefix("v")
