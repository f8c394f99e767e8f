from pathlib import Path

from pyinfra import host
from pyinfra.operations import files

out: Path = Path(__file__).parents[2] / host.data.OUT
files.directory(name="Create the folder", path=str(out))
