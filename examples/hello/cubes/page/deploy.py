from pathlib import Path

from pyinfra import host
from pyinfra.operations import files

out: Path = Path(__file__).parents[2] / host.data.OUT
files.template(
    name=f"Write {host.data.PAGE}.html",
    src="page.html.j2",
    dest=f"{out}/{host.data.PAGE}.html",
    title=host.data.TITLE,
)
