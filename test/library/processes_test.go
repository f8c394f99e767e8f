//go:build library

package library

import (
	"path/filepath"
	"testing"
)

func TestProcesses(t *testing.T) {
	h := boot(t, "admin")
	const (
		// Each process notes its release in a shared folder.
		worker = `"worker": "cp page storage/logs/worker; sleep 1000"`
		mailer = `"mailer": "cp page storage/logs/mailer; sleep 1000"`
		state  = `cd /etc/systemd/system; for unit in multi-user.target.wants/shop-*; do
				name=${unit#*shop-}; echo "$name $(systemctl is-active shop-$name) $(cat /var/lib/shop/storage/logs/${name%.*})"
			done; pgrep -cu shop sleep; ` + shopPage
	)
	with := func(page, processes string, more ...string) []string {
		return h.releaseOf(page, append(more, "PROCESSES={"+processes+"}", "SHARED_PATHS=storage/logs/ uploads")...)
	}
	writeFile(t, filepath.Join(h.home, "app/uploads/local.png"), "")

	h.Log("a unit of someone else")
	h.put("/etc/systemd/system/shop-cron.service", "[Service]\nExecStart=/bin/true")
	h.refuses("a unit that app:release did not write", with("one", `"cron": "sleep 1000"`)...)

	h.previews("Stage the unit of worker", with("one", worker)...)
	h.expect(state, "worker.service active one\n1\none of one")
	h.expect("readlink /opt/shop/current/uploads; ls -A /opt/shop/current/uploads/; stat -c %U /var/lib/shop/uploads", "/var/lib/shop/uploads\nshop")

	h.Log("a process that dies takes all back")
	h.refuses("no queue today", with("two", worker+`, "mailer": "sleep 2; echo no queue today; false"`)...)
	h.expect(state, "worker.service active one\n1\none of one")

	h.Log("one that is no longer listed goes, and comes back with its release")
	h.ends("changed", with("two", mailer)...)
	h.expect(state, "mailer.service active two\n1\ntwo of two")
	h.ends("changed", rollback()...)
	h.expect(state, "worker.service active one\n1\none of one")

	h.Log("one that was stopped is started, with a health check that needs its Host")
	h.sh("systemctl stop shop-worker")
	h.ends("changed", rollback()...)
	h.expect(state, "worker.service active one\n1\none of one")
	picky := `COMMAND=exec perl -e "$(sed 's/{ last if/{ $ok ||= m[^Host: shop.test]; last if/; s/-e .sick./!$ok/' server.pl)"`
	h.ends("changed", with("one", worker, picky, "HEALTH_HOST=shop.test")...)
	h.expect("curl -so /dev/null -w '%{http_code}' 127.0.0.1:8000/health", "500")

	h.removes("Stop and remove shop-worker.service", release()...)
	h.expect("set +e; pgrep -u shop; find /etc/systemd /var/lib/nopy -name 'shop*'; cat /var/lib/shop/storage/logs/mailer",
		"/etc/systemd/system/shop-cron.service\ntwo")
}
