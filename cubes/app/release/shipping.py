"""Sends a release as what it does not share with one that the host has, which is called its base."""

import base64
import gzip
import hashlib
import io
import os
import tarfile
from collections.abc import Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, NamedTuple

from cubekit.shell import Commands, output, script, succeeds, warn
from pyinfra.api.command import FileUploadCommand
from pyinfra.api.operation import operation
from pyinfra.context import state
from source import Source, folders_of

FUNCTIONS = Path(__file__).with_name("shipping.sh").read_text()
# A copy to another path or mode starts a process on the host, which takes longer than sending a smaller file.
WORTH_A_PROCESS = 4096


class HostFile(NamedTuple):
    mode: int
    digest: str


@operation()
def ship(source: Source, home: str, release: str) -> Commands:
    """Put a release on the host, unless it is there. `files.sync` takes round trips for each file."""
    folder, upload = f"{home}/releases/{release}", f"{home}/releases/.upload.tar.gz"
    if succeeds(script('test -d "$folder"', folder=folder)):
        return
    if source.withheld:
        warn(f"not shipped, as secretSources or envFiles names them: {', '.join(sorted(source.withheld))}")
    if state.is_executing:
        base = parse_listing(output(script(f"{FUNCTIONS}\nlist_base", home=home)))
        with NamedTemporaryFile() as archive:
            pack_difference(source, base, archive.file)
            archive.flush()
            yield FileUploadCommand(archive.name, upload)
    yield script(f"{FUNCTIONS}\nassemble", home=home, folder=folder, upload=upload, checksum=checksum(source))


def parse_listing(listing: str) -> dict[str, HostFile]:
    """Read what list_base prints."""
    files = {}
    for line in gzip.decompress(base64.b64decode(listing)).split(b"\0")[:-1]:
        facts, _, path = os.fsdecode(line).partition("  ./")
        mode, digest = facts.split()
        files[path] = HostFile(int(mode, 8), digest)
    return files


def pack_difference(source: Source, base: dict[str, HostFile], file: IO[bytes]) -> None:
    """Write the .tar.gz that assemble needs."""
    path_by_digest = {found.digest: path for path, found in base.items()}
    kept: set[str] = set()
    copied: dict[str, list[str]] = {}
    for path, (header, digest, _) in source.tree.items():
        if header.isreg() and base.get(path) == HostFile(header.mode, digest):
            kept.add(path)
        elif header.size >= WORTH_A_PROCESS and digest in path_by_digest:
            copied[path] = [f"{header.mode:o}", f"base/{path_by_digest[digest]}", f"release/{path}"]
    sent = source.tree.keys() - kept - copied.keys() - folders_of(kept)
    # GNU's format takes a name as bytes, whatever its encoding.
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3, format=tarfile.GNU_FORMAT) as archive:
        add_list(archive, "dropped", (f"./{path}" for path in base if path not in kept))
        add_list(archive, "copied", (word for words in copied.values() for word in words))
        source.pack(archive, sent, "release")


def add_list(archive: tarfile.TarFile, name: str, words: Iterable[str]) -> None:
    content = b"".join(os.fsencode(word) + b"\0" for word in words)
    header = tarfile.TarInfo(name)
    header.size = len(content)
    archive.addfile(header, io.BytesIO(content))


def checksum(source: Source) -> str:
    """Return what the host's checksum prints in a whole release."""
    files = sorted((os.fsencode(path), member.digest) for path, member in source.tree.items() if member.header.isreg())
    return hashlib.sha256(b"".join(b"%s  ./%s\0" % (digest.encode(), path) for path, digest in files)).hexdigest()
