from pyinfra import host, logger
from pyinfra.facts.server import Hostname
from pyinfra.operations import files

greeting: str = host.data.GREETING
logger.info("%s from %s", greeting, host.get_fact(Hostname))

# Replace this with your own operations: https://docs.pyinfra.com/en/3.x/operations.html
files.directory(name="Check that the root folder is there", path="/")
