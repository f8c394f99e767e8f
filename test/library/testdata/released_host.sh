# shellcheck shell=sh
#
# What app:release of commit 36e87ec leaves on a host after the releases "one" and "two", and then "two" with a
# command that exits. Each had a GREETING in ENV and a TOKEN in SECRET_ENV. The application's server is in /srv.
useradd --system --comment 'Application of nopy' --home-dir /var/lib/shop --shell /usr/sbin/nologin shop
install -d -o shop -g shop -m 750 /var/lib/shop
install -d -g shop -m 750 /opt/shop/releases
cd /opt/shop || exit

# version FOLDER RELEASE PAGE COMMAND
version() {
  mkdir -p "$1" "releases/$2"
  cp /srv/server.pl "releases/$2"
  printf %s "$3" >"releases/$2/page"
  chmod 755 "releases/$2/page"
  ln -s "/opt/shop/releases/$2" "$1/release"
  echo "$4" >"$1/start"
  echo http://127.0.0.1:8000/health >"$1/health"
  (umask 077 && printf '# With SECRET_ENV\nGREETING="of %s"\nPORT="8000"\nTOKEN="first"\n' "$3" >"$1/env")
}
version versions/1 6be22dff6614 one 'exec perl server.pl'
version versions/2 64f2fe6a7cc0 two 'exec perl server.pl'
version next 64f2fe6a7cc0 two 'exit 3'
ln -s versions/2 active
ln -s versions/2 previous
ln -s active/release current

cat >run <<'END'
#!/bin/sh
# Written by the cube app:release.
# Runs a command as shop, in the release that was shipped last and with its environment.
set -e
[ $# -gt 0 ] || { echo "usage: $0 COMMAND..." >&2 && exit 2; }
cd -P /opt/shop/next/release
set -a
. /opt/shop/next/env
exec /sbin/runuser -u shop -- "$@"
END
chmod 755 run

cat >/etc/systemd/system/shop.service <<'END'
# Written by the cube app:release. Add to it with `systemctl edit shop`.
[Unit]
Description=The application shop
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Type=exec
User=shop
WorkingDirectory=/opt/shop/current
EnvironmentFile=/opt/shop/active/env
# The shell waits for the application. If it ended first, systemd would signal that a second time.
ExecStart=/bin/sh -ec 'trap exit TERM; . /opt/shop/active/start'
SuccessExitStatus=143
SyslogIdentifier=shop
Restart=always
RestartSec=2
TimeoutStopSec=30
NoNewPrivileges=yes
PrivateTmp=yes

[Install]
WantedBy=multi-user.target
END
systemctl -q enable --now shop
