"""Go back to the last release that answered. Without one this fails, and the host stays drained."""

from pyinfra.operations import server

server.shell(
    name="Start the last good release",
    commands=["cp -PT --remove-destination /opt/shop/good /opt/shop/current", "systemctl restart shop"],
    _sudo=True,
)
