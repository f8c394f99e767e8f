from io import StringIO

from pyinfra import host
from pyinfra.operations import files

lines = "".join(f"/{page}.html\n" for page in host.data.PAGES)
files.put(name="Write sitemap.txt", src=StringIO(lines), dest=f"{host.data.OUT}/sitemap.txt")
