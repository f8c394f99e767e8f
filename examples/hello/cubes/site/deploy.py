from io import StringIO

from pyinfra import host
from pyinfra.operations import files

files.put(name="Write name.txt", src=StringIO(f"{host.data.NAME}\n"), dest=f"{host.data.OUT}/name.txt")
