"""Follows a link within a release, as the host will."""

from collections.abc import Collection, Mapping

# Linux gives up after as many.
MOST_LINKS = 40


def link_fault(path: str, links: Mapping[str, str], files: Collection[str], folders: Collection[str]) -> str:
    """Say where a faulty link leads. One that comes to an absolute path is the host's affair."""
    here: list[str] = []
    ahead = path.split("/")
    followed = 0
    while ahead:
        part = ahead.pop(0)
        place = "/".join([*here, part])
        if part == "..":
            if not here:
                return "out of the release"
            here.pop()
        elif place in links:
            followed += 1
            if links[place].startswith("/"):
                return ""
            if followed > MOST_LINKS:
                return "in a circle"
            ahead[:0] = links[place].split("/")
        elif place in folders or (place in files and not ahead):
            here.append(part)
        elif part not in ("", "."):
            return "to nothing that is shipped"
    return ""
