"""Pack app/ into dist/RELEASE.pyz. The name is a digest, so the same source gives the same release."""

import hashlib
import io
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from pyinfra.context import host
from pyinfra.operations import files

project = Path(host.data.PROJECT).resolve()
archive = io.BytesIO()
with ZipFile(archive, "w") as packed:
    packed.writestr(ZipInfo("__main__.py"), "import shop\nshop.main()\n")
    for source in sorted(project.glob("app/*.py")):
        packed.writestr(ZipInfo(source.name), source.read_bytes())
release = hashlib.sha256(archive.getvalue()).hexdigest()[:12]

files.put(name="Pack the release", src=archive, dest=f"{project}/dist/{release}.pyz")
files.put(name="Name the latest release", src=io.StringIO(release), dest=f"{project}/dist/latest")
