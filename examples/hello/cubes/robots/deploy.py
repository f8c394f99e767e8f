from pathlib import Path

from pyinfra import host
from pyinfra.operations import files

out: Path = Path(__file__).parents[2] / host.data.OUT
files.put(name="Write robots.txt", src="robots.txt", dest=f"{out}/robots.txt")
