//go:build library

package library

import (
	"fmt"
	"strings"
	"testing"
)

// asOwner runs SQL as the role shop, which logs in at an address with a password. It returns the rows or the error.
func (h *host) asOwner(address, password, sql string) string {
	h.Helper()
	return h.sh(fmt.Sprintf("export PGPASSWORD=\"$(cat <<'END'\n%s\nEND\n)\"; psql -XqAt -h %s -U shop -c %q 2>&1 || true", password, address, sql))
}

func (h *host) ownerGets(want, address, password, sql string) {
	h.Helper()
	if got := h.asOwner(address, password, sql); !strings.Contains(got, want) {
		h.Errorf("%s at %s: want %q in %q", sql, address, want, got)
	}
}

func TestDatabaseAndItsBackup(t *testing.T) {
	forEachLogin(t, func(h *host) {
		// A client turns the ligature into two letters before it hashes.
		const password, serverStarts = `it's "$x" \ ﬁne zq4711`, "systemctl show -p InvocationID 'postgresql@*'"
		const endpoint = "postgres-endpoint address; postgres-endpoint port"
		database := []string{"db:postgres:database", "DATABASE=shop"}

		h.previews("+ listen_addresses = 'localhost'", "db:postgres", "NETWORKS=none")
		h.expect(endpoint, "127.0.0.1\n5432")
		h.sh(`runuser -u postgres -- psql -qc "alter system set log_statement = 'all'" -c 'select pg_reload_conf()'`)
		h.with("NOPY_SECRET_DB_PASSWORD", "the first").previews("Create the database shop", database...)
		h = h.with("NOPY_SECRET_DB_PASSWORD", password)
		h.converges(database...)
		h.ownerGets("UTF8", "127.0.0.1", password, "create table orders as select generate_series(1, 5000) id; show server_encoding")
		h.ownerGets("authentication failed", "127.0.0.1", "the first", "select 1")
		h.ownerGets("Connection refused", hostAddress, password, "select 1")
		h.neverSent("zq4711", "psql")
		h.expect(`grep -c 'create role' /var/log/postgresql/*.log; grep -E 'zq4711|SCRAM-SHA-256\$4096' /var/log/postgresql/*.log || true`, "1")
		h.refuses("the database shop belongs to shop", append(database, "OWNER=other")...)

		h.Log("networks")
		h.ends("changed", "db:postgres", "NETWORKS=198.51.100.7 192.0.2.0/24")
		h.ownerGets("5000", hostAddress, password, "select count(*) from orders")
		h.expect(endpoint, hostAddress+"\n5432")
		h.keeps(serverStarts, func() {
			h.ends("unchanged", database...)
			h.ends("changed", "db:postgres", "NETWORKS=198.51.100.0/24")
		})
		h.ownerGets("no pg_hba.conf entry", hostAddress, password, "select 1")

		h.Log("a backup")
		h = h.with("NOPY_SECRET_RESTIC_PASSWORD", `restic's "$key" zq0815`)
		backup := []string{
			"backup:restic", "REPOSITORY=/srv/backup", `PATHS=["/srv/the shop's files"]`, "EXCLUDE_PATHS=*.tmp", "DATABASES=shop",
			"KEEP_LAST=1", "KEEP_DAILY=0", "KEEP_WEEKLY=0", "KEEP_MONTHLY=0",
		}
		const files, snapshots = `files="/srv/the shop's files"; `, "restic-main list snapshots -q | wc -l"
		h.sh(files + `mkdir "$files"; head -c 100000 /dev/urandom >"$files/photo"; touch "$files/a.tmp"`)
		h.conceals("zq0815", "/etc/nopy-backup/main/env", backup...)
		h.expect("systemctl is-enabled restic-main.timer; stat -c %a /etc/nopy-backup/main/env", "enabled\n600")
		h.sh("systemctl start restic-main.service")
		h.sh(files + `echo later >"$files/note"`)

		// The timer takes the second snapshot, and then forgets the first.
		h.ends("changed", append(backup, "SCHEDULE=*:*:0/5")...)
		h.sh(`timeout 60 sh -c 'until systemctl is-active restic-main.service | grep -q activating; do sleep 0.1; done'
			systemctl stop restic-main.timer; systemctl start restic-main.service`)
		h.expect(snapshots, "1")
		h.sh("restic-main restore latest --target /root/restored")
		h.expect(files+`diff -r "$files" "/root/restored$files" || true`, "Only in /srv/the shop's files: a.tmp")
		const orders = ` -XAt -c 'select md5(string_agg(id::text, $$,$$ order by id)) from orders'`
		h.expect(`cd /; runuser -u postgres -- createdb copy
			restic-main dump latest /var/backups/restic-main/shop.dump | runuser -u postgres -- pg_restore -d copy
			runuser -u postgres -- psql copy`+orders, h.sh("cd /; runuser -u postgres -- psql shop"+orders))
		h.neverSent("zq0815", "restic-main")
		h.keeps("cat /etc/nopy-backup/main/env", func() {
			h.with("NOPY_SECRET_RESTIC_PASSWORD", "mistyped").refuses("cannot open or create the repository", backup...)
		})
		h.refuses("no calendar event", append(backup, "SCHEDULE=nightly")...)

		h.Log("a snapshot that lacks something fails, and displaces no other")
		h.sh(files + `rm -r "$files"; ! systemctl start restic-main.service`)
		h.expect(snapshots+"; systemctl show --value -p Result restic-main.service", "2\nexit-code")

		h.Log("removal")
		h.removes("Stop and remove restic-main.timer", backup...)
		h.expect("find /etc/systemd -name 'restic*'; "+snapshots, "2")
		h.removal().converges(append(backup, "PURGE=true")...)
		h.expect("find /srv/backup/snapshots /srv/backup/data /etc/nopy-backup /usr/local/sbin/ -type f ! -name 'postgres*'", "")

		h.removal().ends("unchanged", database...) // Its owner has a table in the copy too.
		h.sh("cd /; runuser -u postgres -- dropdb copy")
		h.removes("Bar the role shop", database...)
		h.ownerGets("not permitted to log in", "127.0.0.1", password, "select 1")
		h.removes("Remove PostgreSQL", "db:postgres")
		h.sh("! pgrep -u postgres")
		h.ends("changed", database...)
		h.ownerGets("5000", "127.0.0.1", password, "select count(*) from orders")
		h.removal().converges(append(database, "PURGE=true")...)
		h.expect(`cd /; runuser -u postgres -- psql -XAt -c '\l' -c '\du' | grep -c shop || true`, "0")
		h.removal().converges("db:postgres", "PURGE=true")
		h.expect("find /var/lib /etc -path '*/postgresql/*/main'", "")
	})
}
