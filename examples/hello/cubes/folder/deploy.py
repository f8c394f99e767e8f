from pyinfra import host
from pyinfra.operations import files

files.directory(name="Create the folder", path=host.data.OUT)
