from pyinfra import host
from pyinfra.operations import files

files.put(name="Write robots.txt", src="robots.txt", dest=f"{host.data.OUT}/robots.txt")
