"""Upload a release and make it the current one. The restart is a step of its own."""

import io

from pyinfra.context import config, host
from pyinfra.operations import files

config.SUDO = True
archive = f"{host.data.RELEASE}.pyz"
login = io.StringIO(f"*:*:shop:shop:{host.data.DB_PASSWORD}\n")
UNIT = "/etc/systemd/system/shop.service"

files.put(name="Upload the release", src=f"../../dist/{archive}", dest=f"/opt/shop/{archive}", mode="644")
files.put(name="Store the database's password", src=login, dest="/opt/shop/pgpass", user="shop", mode="600")
files.template(name="Describe the service", src="shop.service.j2", dest=UNIT, mode="644")
files.link(name="Start it at boot", path="/etc/systemd/system/multi-user.target.wants/shop.service", target=UNIT)
files.link(name="Switch to the release", path="/opt/shop/current", target=archive)
