//go:build library

package library

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestBackupSavesAllOrFails(t *testing.T) {
	h := boot(t, "root").with("NOPY_SECRET_RESTIC_PASSWORD", "zq0815")
	h.ends("changed", "db:postgres:database", "DATABASE=shop")
	h.sh("mkdir -p /volume /srv/blog; echo photo >/volume/photo; echo post >/srv/blog/post; ln -s /volume /srv/uploads")

	h.Log("a link with a slash, patterns that match the dump, and a repository in the dumps' folder")
	const repository = "REPOSITORY=/var/backups/restic-main"
	shop := []string{"backup:restic", repository, "PATHS=/srv/uploads/", "DATABASES=shop"}
	h.ends("changed", append(shop, "EXCLUDE_PATHS=backups *.dump")...)
	h.sh("systemctl start restic-main")
	h.expect("restic-main dump latest /volume/photo; restic-main dump latest /var/backups/restic-main/shop.dump | head -c 5", "photo\nPGDMP")

	h.Log("a path that is wholly excluded")
	h.ends("changed", append(shop, "EXCLUDE_PATHS=volume")...)
	h.sh("! systemctl start restic-main; journalctl --sync; journalctl -u restic-main | grep -q 'lacks /volume'")

	h.Log("what would no longer be saved")
	blog := []string{"backup:restic", repository, "PATHS=/srv/blog"}
	h.keeps("cat /etc/nopy-backup/main/run", func() { h.refuses("is that of /srv/uploads, the database shop", blog...) })
	if result := h.deploy(shop[:3]...); !result.Success || !strings.Contains(result.output, "no longer backing up the database shop") {
		h.Errorf("want a warning\n%s", result.output)
	}

	h.ends("changed", "backup:restic", repository, "PATHS=/srv")

	h.Log("a role that has been given another's rights")
	h.ends("changed", "db:postgres:database", "DATABASE=reports")
	h.sh("cd /; runuser -u postgres -- psql -c 'grant shop to reports'")
	h.removal().ends("changed", "db:postgres:database", "DATABASE=reports", "PURGE=true")
	h.expect(`cd /; runuser -u postgres -- psql -XAtc "select rolcanlogin from pg_roles where rolname = 'reports'"`, "t")

	h.Log("two backups in one repository at the same time")
	h.ends("changed", append(blog, "BACKUP=blog")...)
	h.sh(`systemd-run -u holder sh -c 'sleep 8 | restic-blog backup --stdin'
		timeout 10 sh -c 'until ls /var/backups/restic-main/locks | grep -q .; do sleep 0.1; done'
		systemctl start restic-main restic-blog`)

	h.Log("another repository than the backup's, and an administrator's files")
	h.put("/usr/local/sbin/restic-mine", "#!/bin/sh")
	h.keeps("ls /var/backups/restic-main/snapshots /etc/systemd/system; cat /usr/local/sbin/restic-mine", func() {
		h.removal().refuses("does not go to /mnt/old", "backup:restic", "REPOSITORY=/mnt/old", "PATHS=/srv", "PURGE=true")
		h.refuses("that this cube did not write", append(blog, "BACKUP=mine")...)
		h.removal().refuses("that this cube did not write", append(blog, "BACKUP=mine", "PURGE=true")...)
	})
}

func TestANewScheduleStartsNoRun(t *testing.T) {
	h := boot(t, "root")
	timer := []string{"service:timer", "TIMER=job", "COMMAND=touch /root/ran"}
	h.ends("changed", append(timer, "SCHEDULE=2150-01-01")...)
	h.sh("systemctl stop job.timer; touch -d '3 hours ago' /var/lib/systemd/timers/stamp-job.timer; systemctl start job.timer")
	h.ends("changed", append(timer, "SCHEDULE="+h.sh("date -d '1 hour ago' +%H:%M"))...)
	h.expect("sleep 3; systemctl is-active job.timer; test ! -e /root/ran", "active")

	h.Log("a run that is due stays so while the schedule does")
	const stamp = "stat -c %Y /var/lib/systemd/timers/stamp-job.timer"
	h.ends("changed", append(timer, "SCHEDULE=2150-01-01")...)
	h.sh("touch -d '1 hour ago' /var/lib/systemd/timers/stamp-job.timer")
	h.keeps(stamp, func() { h.ends("changed", "service:timer", "TIMER=job", "COMMAND=sleep 1", "SCHEDULE=2150-01-01") })
}

func TestKernelParametersOutlastUfw(t *testing.T) {
	h := boot(t, "root")
	const value = "sysctl -n net.ipv4.conf.all.log_martians"
	h.ends("changed", "admin:sysctl", "SETTINGS=net.ipv4.conf.all.log_martians=1")
	h.ends("changed", "armor:ufw")
	h.expect(value+"; systemctl restart ufw; "+value, "1\n1")
	h.removal().ends("changed", "admin:sysctl")
	h.expect("find /etc -name '*nopy*.conf'", "")
}

func TestUsersGetAndLoseNothingUnasked(t *testing.T) {
	h := boot(t, "root")
	h.refuses("there is a group operator", "user:add", "USER=operator")
	h.ends("changed", "user:add", "USER=operator", "GROUPS=operator")

	h.sh("useradd -m -d /srv/carl carl; runuser -u carl touch /srv/carl/data")
	h.removal().ends("changed", "user:add", "USER=carl")
	h.ends("changed", "user:add", "USER=carl")
	h.expect("stat -c %U ~carl ~carl/data", "carl\ncarl")

	h.ends("changed", "apt:install", "PACKAGES=dbus libpam-systemd")
	h.put("/srv/carl/.config/systemd/user/web.service", "[Service]\nExecStart=/bin/sleep 999")
	h.sh(`cd ~carl/.config/systemd/user; mkdir default.target.wants; ln -s ../web.service default.target.wants
		systemctl start dbus; loginctl enable-linger carl; timeout 20 sh -c 'until pgrep -u carl sleep; do sleep 0.1; done'`)
	h.removal().refuses("carl still runs sleep", "user:add", "USER=carl", "PURGE=true")
	h.sh("kill $(pgrep -u carl sleep); sleep 1")
	h.removal().ends("changed", "user:add", "USER=carl", "PURGE=true")
}

func TestSeveralApplications(t *testing.T) {
	h := boot(t, "root")
	for _, page := range []string{"one", "two"} {
		h.writeApp(page)
		h.ends("changed", release()...)
	}

	h.Log("a refused deploy does not count")
	h.refuses("no address in", release(`ENV={"GREETING":"hi"}`, "NETWORK=10.9.0.0/24")...)
	h.ends("changed", rollback()...)
	h.expect(shopPage, "one")

	h.Log("a release that has fallen sick is left, though it was deployed again")
	h.ends("changed", release()...)
	h.sh("touch /opt/shop/current/sick")
	h.refuses("did not answer", release("HEALTH_TIMEOUT=1")...)
	h.ends("changed", rollback()...)
	h.expect(shopPage, "one")

	h.Log("the first one's answer is no sign of the second's health")
	for _, name := range []string{"localhost", hostAddress} {
		h.refuses("another program answers", release("APP=other", "COMMAND=sleep 2; perl server.pl", "HEALTH_URL=http://"+name+":8000/health")...)
	}

	h.Log("a stop gives one signal, and the time to clean up")
	writeFile(t, filepath.Join(h.home, "worker"), `#!/usr/bin/perl
		$SIG{TERM} = sub { $SIG{TERM} = 'DEFAULT'; $stop = 1 };
		sleep 1 until $stop;
		select undef, undef, undef, 0.5;
		open F, '>>', "$ENV{HOME}/stops"; print F "clean\n";`)
	h.ends("changed", release("APP=worker", "SOURCE=worker", "COMMAND=./worker", "HEALTH_URL=")...)
	h.expect("for _ in 1 2 3 4 5; do systemctl restart worker; sleep 1; done; grep -c clean /var/lib/worker/stops", "5")

	h.Log("two sites are not one")
	for _, name := range []string{"a", "b"} {
		h.ends("changed", "caddy:proxy", "DOMAIN=http://"+name+".test", "BACKENDS=127.0.0.1:8000")
	}
	h.sh("echo 127.0.0.1 c.test >>/etc/hosts; systemd-run -E PORT=8001 --working-directory=/opt/shop/current perl server.pl")
	h.ends("changed", "caddy:proxy", "DOMAIN=http://c.test", "BACKENDS=127.0.0.1:8001")
	h.ends("changed", release("HEALTH_URL=http://c.test/health")...) // A proxy may answer while the application is stopped.
	h.removal().refuses("several sites: a.test and b.test", "caddy:proxy", "DOMAIN=http://a.test,http://b.test", "BACKENDS=127.0.0.1:8000")
}
