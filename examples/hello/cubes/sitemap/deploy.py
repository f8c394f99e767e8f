from io import StringIO
from pathlib import Path

from pyinfra import host
from pyinfra.operations import files

out: Path = Path(__file__).parents[2] / host.data.OUT
lines = "".join(f"/{page}.html\n" for page in host.data.PAGES)
files.put(name="Write sitemap.txt", src=StringIO(lines), dest=f"{out}/sitemap.txt")
