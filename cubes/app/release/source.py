"""Reads a local folder, archive or file as a release: names, contents and executable bits, and nothing else."""

import hashlib
import os
import stat
import tarfile
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from io import BytesIO
from itertools import zip_longest
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, cast

from links import link_fault
from pyinfra.api.exceptions import DeployError
from secret_files import SecretFiles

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
    modified_ns: int = 0
    inode: tuple[int, int] | None = None


class Member(NamedTuple):
    """An entry as it is in the release. `digest` is the SHA-256 of its content."""

    header: tarfile.TarInfo
    digest: str
    modified_ns: int


class Hashing:
    """Hashes a file as it is read."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.hash = file, hashlib.sha256()

    def read(self, size: int = -1, /) -> bytes:
        chunk = self.file.read(size)
        self.hash.update(chunk)
        return chunk


class Source:
    """What is to be shipped.

    `exclude` holds patterns for a name at any depth, or for a path from the top. The last
    one that matches decides, and one that starts with ! keeps what it matches. `links` take
    the place of whatever is at their paths.
    """

    def __init__(
        self, path: str, exclude: list[str], secret_files: SecretFiles, links: dict[PurePosixPath, str]
    ) -> None:
        self.path = Path(os.environ.get("NOPY_PROJECT_DIR", "."), os.path.expanduser(path)).absolute()
        self.exclude = [pattern.rstrip("/") for pattern in NEVER_WANTED + exclude]
        self.secret_files, self.links = secret_files, links
        self.withheld: set[str] = set()
        self._excludes_folder = cache(self._excludes)

    def name(self) -> str:
        """Return the name that the content gives the release, or refuse one that could not be shipped."""
        self.secret_files.require_known(self.path)
        # Only some archives list folders, so they do not count.
        lines = sorted(
            f"{header.name}\0{header.mode}\0{header.linkname}\0{digest}\0"
            for header, digest, _ in self._members
            if not header.isdir()
        )
        if len(lines) == len(self.links):
            raise DeployError(f"SOURCE {self.path} holds nothing to ship\nbuild it first, or look at EXCLUDE")
        self._check_links()
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()[:12]

    @cached_property
    def tree(self) -> dict[str, Member]:
        """The release by its paths. Where an archive has a path twice, the last one counts."""
        tree = {member.header.name: member for member in self._members}
        for folder in folders_of(tree):
            if folder in tree and not tree[folder].header.isdir():
                raise DeployError(f"{folder} in {self.path} has entries below it, but is no folder\npack it anew")
        return tree

    def pack(self, archive: tarfile.TarFile, paths: Collection[str], folder: str) -> None:
        """Add some of the release to a folder of an archive. Of the rest, it only looks whether it has changed."""
        changed = DeployError(f"SOURCE {self.path} changed while it was packed\nlet its build end first")
        with self._reading():
            for member, entry in zip_longest(self._members, self._wanted()):
                if not member or not entry or not self._is_still(member, entry):
                    raise changed
                path = member.header.name
                if path not in paths or self.tree[path] is not member:
                    continue
                header = self._header(entry)
                header.name = f"{folder}/{path}"
                if not header.isreg():
                    archive.addfile(header)
                    continue
                with entry.open() as file:
                    content = Hashing(file)
                    archive.addfile(header, content)
                if content.hash.hexdigest() != member.digest:
                    raise changed

    def _check_links(self) -> None:
        links = {path: member.header.linkname for path, member in self.tree.items() if member.header.issym()}
        files = {path for path, member in self.tree.items() if member.header.isreg()}
        folders = (self.tree.keys() - links.keys() - files) | folders_of(self.tree)
        for path, target in links.items():
            if fault := link_fault(path, links, files, folders):
                raise DeployError(
                    f"the link {path} -> {target} in {self.path} leads {fault}\n"
                    "put a copy in its place, ship its target too, or add it to EXCLUDE"
                )

    @cached_property
    def _members(self) -> list[Member]:
        with self._reading():
            return [Member(self._header(entry), _digest(entry), entry.modified_ns) for entry in self._wanted()]

    def _is_still(self, member: Member, entry: Entry) -> bool:
        return self._header(entry).get_info() == member.header.get_info() and entry.modified_ns == member.modified_ns

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, KeyError, tarfile.TarError, zipfile.BadZipFile) as error:
            raise DeployError(
                f"cannot read SOURCE {self.path}: {error}\n"
                "build it first, or correct the path; a relative one starts at the project's folder"
            ) from None

    def _wanted(self) -> Iterator[Entry]:
        links: set[PurePosixPath] = set()
        for entry in self._entries():
            if not entry.path.parts or self._excludes(entry.path):
                continue
            if entry.path.is_absolute() or ".." in entry.path.parts or links & {entry.path, *entry.path.parents}:
                raise DeployError(f"{entry.path} in {self.path} leads out of the release\npack it anew")
            if stat.S_ISLNK(entry.mode):
                links.add(entry.path)
            if self._is_secret(entry):
                self.withheld.add(str(entry.path))
            else:
                yield entry
        for path, target in sorted(self.links.items()):
            yield Entry(path, stat.S_IFLNK, 0, target, BytesIO)

    def _is_secret(self, entry: Entry) -> bool:
        files = self.secret_files
        is_file = stat.S_ISREG(entry.mode)
        return entry.inode in files.inodes or (is_file and files.has_copy(entry.path.name, entry.size, entry.open))

    def _header(self, entry: Entry) -> tarfile.TarInfo:
        header = tarfile.TarInfo(str(entry.path))
        header.mode = 0o755
        if stat.S_ISREG(entry.mode):
            header.size, header.mode = entry.size, 0o755 if entry.mode & stat.S_IXUSR else 0o644
        elif stat.S_ISLNK(entry.mode):
            header.type, header.linkname = tarfile.SYMTYPE, entry.link
        elif stat.S_ISDIR(entry.mode):
            header.type = tarfile.DIRTYPE
        else:
            raise DeployError(f"{entry.path} in {self.path} is no file, folder or link\nadd it to EXCLUDE")
        return header

    def _excludes(self, path: PurePosixPath) -> bool:
        if not path.name:
            return False
        if path in self.links:
            return True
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
        for child in sorted((self.path / folder).iterdir()):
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
    # A folder's time also changes for what is excluded.
    modified_ns = status.st_mtime_ns if stat.S_ISREG(status.st_mode) else 0
    return Entry(
        path, status.st_mode, status.st_size, link, lambda: file.open("rb"), modified_ns, (status.st_dev, status.st_ino)
    )


def _digest(entry: Entry) -> str:
    digest = hashlib.sha256()
    if stat.S_ISREG(entry.mode):
        with entry.open() as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    return digest.hexdigest()


def folders_of(paths: Collection[str]) -> set[str]:
    """Return the folders that lead to some paths."""
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
