from pyinfra.context import host
from pyinfra.operations import files

files.sync(name="Copy the pages", src="dist", dest=host.data.TARGET)
