from pyinfra import host
from pyinfra.operations import files

files.template(
    name=f"Write {host.data.PAGE}.html",
    src="page.html.j2",
    dest=f"{host.data.OUT}/{host.data.PAGE}.html",
    title=host.data.TITLE,
)
