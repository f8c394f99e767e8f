"""Reads a local folder, archive or file as a release: names, contents and executable bits, and nothing else."""

import hashlib
import os
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, cast

from pyinfra.api.exceptions import DeployError

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
# What lies in a project's folder and may hold secrets, or changes by itself.
NEVER_WANTED = [".git", ".nopy*", ".env", ".env.*", "__pycache__"]


class Entry(NamedTuple):
    """A file, folder or link. `mode` is as `stat` gives it."""

    path: PurePosixPath
    mode: int
    size: int
    link: str
    open: Callable[[], IO[bytes]]


class Source:
    """What is to be shipped.

    `exclude` holds patterns for a name at any depth, or for a path from the top. The last
    one that matches decides, and one that starts with ! keeps what it matches.
    """

    def __init__(self, path: str, exclude: list[str]) -> None:
        self.path = Path(os.environ.get("NOPY_PROJECT_DIR", "."), os.path.expanduser(path)).absolute()
        self.exclude = [pattern.rstrip("/") for pattern in NEVER_WANTED + exclude]
        self._excludes_folder = cache(self._excludes)

    def name(self) -> str:
        """Return the name that the content gives the release."""
        lines = sorted(self._descriptions())
        if not lines:
            raise DeployError(f"SOURCE {self.path} holds nothing to ship\nbuild it first, or look at EXCLUDE")
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()[:12]

    def pack(self, file: IO[bytes]) -> None:
        """Write the release as a .tar.gz."""
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as archive:
            for header, content in self._members():
                archive.addfile(header, content)

    def _descriptions(self) -> Iterator[str]:
        for header, content in self._members():
            digest = hashlib.sha256()
            while content and (chunk := content.read(1 << 20)):
                digest.update(chunk)
            # Only some archives list folders, so they do not count.
            if not header.isdir():
                yield f"{header.name}\0{header.mode}\0{header.linkname}\0{digest.hexdigest()}\0"

    def _members(self) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
        links: set[PurePosixPath] = set()
        try:
            for entry in self._entries():
                if not entry.path.parts or self._excludes(entry.path):
                    continue
                if entry.path.is_absolute() or ".." in entry.path.parts or links & {entry.path, *entry.path.parents}:
                    raise DeployError(f"{entry.path} in {self.path} leads out of the release\npack it anew")
                header = tarfile.TarInfo(str(entry.path))
                header.mode = 0o755
                if stat.S_ISREG(entry.mode):
                    header.size, header.mode = entry.size, 0o755 if entry.mode & stat.S_IXUSR else 0o644
                    with entry.open() as content:
                        yield header, content
                elif stat.S_ISLNK(entry.mode):
                    header.type, header.linkname = tarfile.SYMTYPE, entry.link
                    links.add(entry.path)
                    yield header, None
                elif stat.S_ISDIR(entry.mode):
                    header.type = tarfile.DIRTYPE
                    yield header, None
                else:
                    raise DeployError(f"{entry.path} in {self.path} is no file, folder or link\nadd it to EXCLUDE")
        except (OSError, EOFError, KeyError, tarfile.TarError, zipfile.BadZipFile) as error:
            raise DeployError(
                f"cannot read SOURCE {self.path}: {error}\n"
                "build it first, or correct the path; a relative one starts at the project's folder"
            ) from None

    def _excludes(self, path: PurePosixPath) -> bool:
        if not path.name:
            return False
        for pattern in reversed(self.exclude):
            if any(fnmatchcase(name, pattern.removeprefix("!")) for name in (path.name, str(path), f"/{path}")):
                if not pattern.startswith("!"):
                    return True
                break
        return self._excludes_folder(path.parent)

    def _entries(self) -> Iterator[Entry]:
        if self.path.is_dir():
            return self._in_folder(PurePosixPath())
        if self.path.name.endswith(TAR_SUFFIXES):
            return self._in_tar()
        if self.path.suffix == ".zip":
            return self._in_zip()
        if ".tar" in self.path.suffixes:
            raise DeployError(f"cannot unpack SOURCE {self.path}\nuse one of {' '.join(TAR_SUFFIXES)} .zip")
        # It is opened by its own name, so that a resume sees a link that leads elsewhere now.
        single = _local(self.path.resolve(), PurePosixPath(self.path.name))
        return iter([single._replace(open=lambda: self.path.open("rb"))])

    def _in_folder(self, folder: PurePosixPath) -> Iterator[Entry]:
        for child in (self.path / folder).iterdir():
            entry = _local(child, folder / child.name)
            yield entry
            if stat.S_ISDIR(entry.mode) and not self._excludes(entry.path):
                yield from self._in_folder(entry.path)

    def _in_tar(self) -> Iterator[Entry]:
        with tarfile.open(self.path) as archive:
            for member in archive:
                kinds = {stat.S_IFREG: member.isreg() or member.islnk(), stat.S_IFDIR: member.isdir()}
                kind = stat.S_IFLNK if member.issym() else next((kind for kind in kinds if kinds[kind]), 0)
                size = archive.getmember(member.linkname).size if member.islnk() else member.size
                content = cast(Callable[[], IO[bytes]], partial(archive.extractfile, member))
                yield Entry(PurePosixPath(member.name), kind | member.mode & 0o777, size, member.linkname, content)

    def _in_zip(self) -> Iterator[Entry]:
        with zipfile.ZipFile(self.path) as archive:
            for member in archive.infolist():
                mode = member.external_attr >> 16
                if not stat.S_IFMT(mode):  # It was not packed on Unix.
                    mode |= stat.S_IFDIR if member.is_dir() else stat.S_IFREG
                link = os.fsdecode(archive.read(member)) if stat.S_ISLNK(mode) else ""
                yield Entry(PurePosixPath(member.filename), mode, member.file_size, link, partial(archive.open, member))


def _local(file: Path, path: PurePosixPath) -> Entry:
    status = file.lstat()
    link = os.readlink(file) if stat.S_ISLNK(status.st_mode) else ""
    return Entry(path, status.st_mode, status.st_size, link, lambda: file.open("rb"))
