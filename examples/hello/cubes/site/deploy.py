from io import StringIO
from pathlib import Path

from pyinfra import host
from pyinfra.operations import files

out: Path = Path(__file__).parents[2] / host.data.OUT
files.put(name="Write name.txt", src=StringIO(f"{host.data.NAME}\n"), dest=f"{out}/name.txt")
