"""Wi-Fi profiles of NetworkManager."""

import uuid

from .apt import packages
from .files import edit_file, remove_file
from .login import Login, carriers
from .shell import output, require, script
from .transaction import transaction

# Seconds. A connection that was cut by the move never answers.
_PATIENCE = 300

_DEVICES = """
    nmcli -g TYPE,DEVICE device 2>/dev/null | sed -n 's/^wifi://p'
"""

_LOAD = """
    nmcli connection load "$path"
    nmcli connection show uuid "$uuid" >/dev/null
"""

# Profiles of the same name go only once their successor is up.
_ACTIVATE = """
    nmcli --wait 60 connection up uuid "$uuid"
    for other in $(nmcli -g TYPE,UUID connection show | sed -n 's/^802-11-wireless://p'); do
        if [ "$other" != "$uuid" ] &&
            [ "$(nmcli -e no -g connection.id connection show uuid "$other")" = "$title" ]; then
            nmcli connection delete uuid "$other"
        fi
    done
"""

_IS_ACTIVE = 'nmcli -g UUID connection show --active | grep -qx "$uuid"'
_NOTE_LIVE = 'nmcli -g DEVICE,UUID connection show --active | sed -n "s/^$device://p" >"$record/live"'
_GO_BACK = """
    nmcli connection reload
    [ ! -s "$record/live" ] || nmcli connection up uuid "$(cat "$record/live")"
"""

_LIVE_ON = 'nmcli -g DEVICE,UUID connection show --active 2>/dev/null | sed -n "s/:$uuid\\$//p"'
_RELOAD = "! systemctl -q is-active NetworkManager || nmcli connection reload"


def radio(wanted: str) -> str:
    """Return the wanted Wi-Fi interface, or the first one, and fail without it."""
    # Installing NetworkManager could hand it the interface that carries this connection.
    require(
        name="Require NetworkManager",
        that="systemctl -q is-active NetworkManager",
        problem="NetworkManager is not running",
        hint="install it on purpose, with apt:install PACKAGES=network-manager",
    )
    devices = output(script(_DEVICES)).split()
    device = wanted or next(iter(devices), "")
    require(
        name="Require a Wi-Fi interface",
        that=device in devices,
        problem=f"there is no Wi-Fi interface {wanted}".strip(),
        hint=f"set INTERFACE to one that `nmcli device` lists; found: {' '.join(devices) or 'none'}",
    )
    return device


def _identity(title: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"nopy:wifi:{title}"))


def _key_file(title: str) -> str:
    return f"/etc/NetworkManager/system-connections/{_identity(title)}.nmconnection"


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace(" ", "\\s")


def profile(
    title: str,
    *,
    device: str,
    ssid: str,
    password: str,
    autoconnect: bool,
    activate: bool,
    settings: dict[str, dict[str, str]],
) -> None:
    """Write a profile and bring it up. If that fails, go back to the live connection.

    `settings` adds to the sections of the profile's key file.
    """
    identity = _identity(title)
    sections = {
        "connection": {
            "id": title,
            "uuid": identity,
            "type": "wifi",
            "interface-name": device,
            "autoconnect": str(autoconnect).lower(),
        },
        # As a list of bytes, any name is read back exactly.
        "wifi": {"ssid": "".join(f"{byte};" for byte in ssid.encode())},
    }
    if password:
        sections["wifi-security"] = {"key-mgmt": "wpa-psk", "psk": password}
    for section, values in settings.items():
        sections.setdefault(section, {}).update(values)
    content = "\n".join(
        f"[{section}]\n" + "".join(f"{key}={_escaped(value)}\n" for key, value in values.items())
        for section, values in sections.items()
    )

    path = _key_file(title)
    packages(name="Install the Wi-Fi supplicant", names=["wpasupplicant"])
    with transaction(
        f"{'Activate' if activate else 'Load'} {title}",
        paths=[path],
        save=script(_NOTE_LIVE, device=device) if activate else "",
        apply=script(_LOAD + (_ACTIVATE if activate else ""), path=path, uuid=identity, title=title),
        applied=script(_IS_ACTIVE, uuid=identity) if activate else "",
        undo=script(_GO_BACK),
        _timeout=_PATIENCE,
    ):
        edit_file(name=f"Write the profile {title}", path=path, content=content, mode="600", secret=True)


def remove_profile(title: str, login: Login) -> None:
    """Remove a profile that `profile` wrote, unless it carries this connection."""
    devices = output(script(_LIVE_ON, uuid=_identity(title))).split()
    require(
        name="Require a profile that does not carry this connection",
        that=set(devices).isdisjoint(carriers(login)),
        problem=f"refusing to remove {title}: it carries this SSH connection",
        hint="connect over another interface",
    )
    with transaction(f"Forget {title}", paths=[_key_file(title)], apply=_RELOAD, undo=_RELOAD):
        remove_file(name=f"Remove the profile {title}", path=_key_file(title), secret=True)
