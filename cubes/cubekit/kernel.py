"""The kernel parameters of admin:sysctl, which ufw overwrites with its own whenever it starts."""

# After 99-sysctl.conf, which is /etc/sysctl.conf.
FILE = "/etc/sysctl.d/99-zz-nopy.conf"
SET_AGAIN = f"sysctl -q -p {FILE} 2>/dev/null || true"

UFW_DROP_IN = "/etc/systemd/system/ufw.service.d/nopy-sysctl.conf"
AFTER_UFW = f"# Written by the cube admin:sysctl.\n[Service]\nExecStartPost=/bin/sh -c '{SET_AGAIN}'\n"
