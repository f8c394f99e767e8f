//go:build library

package library

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// scripts makes a project of cubes with these scripts, and returns their ids.
func (h *host) scripts(texts ...string) (ids []string) {
	writeFile(h.T, filepath.Join(h.home, ".nopyrc.json"), `{"cubeDirs": ["cubes"]}`)
	for i, text := range texts {
		ids = append(ids, fmt.Sprint("step", i))
		folder := filepath.Join(h.home, "cubes", ids[i])
		writeFile(h.T, filepath.Join(folder, "manifest.mjs"), "export default { name: 'A step' };")
		writeFile(h.T, filepath.Join(folder, "deploy.py"), "import io\nfrom pyinfra.operations import apt, files, server, systemd\n"+text+"\n")
	}
	return ids
}

const adminLogins = "journalctl --sync; journalctl -q -o cat | grep -c '^Accepted .* for admin '"

func TestTransportLogsInAgainOnlyWhenDue(t *testing.T) {
	h := boot(t, "admin").with("NOPY_SSH_PASSWORD", sudoPassword)
	h.sh("! command -v python3")
	steps := h.scripts(
		`server.group("shop", _sudo=True); server.user("other", groups=["shop"], _sudo=True); server.shell("id -nG >seen")`,
		`server.user("admin", groups=["sudo", "shop"], _sudo=True)`,
		`server.shell("id -nG >>seen"); files.line("/etc/environment", "ERA=new", _sudo=True)`,
		`server.shell("echo $ERA >>seen"); files.put(io.StringIO("x"), "/etc/shop", mode="640", group="shop", _sudo=True)`,
	)
	byPassword := *h
	byPassword.key = ""
	byPassword.ends("changed", steps...)
	h.expect("cat ~admin/seen; stat -c '%a %G' /etc/shop; find /tmp -type f; "+adminLogins, "admin sudo\nadmin sudo shop\nnew\n640 shop\n3")
	h.neverSent(sudoPassword, "usermod")

	h.refuses("a new login to "+hostAddress+" fails", h.scripts(
		`files.line("/etc/ssh/sshd_config", "DenyUsers admin", _sudo=True); systemd.service("ssh", restarted=True, _sudo=True)`)...)
}

func TestTransportWaitsOutUFWLimit(t *testing.T) {
	h := boot(t, "admin")
	h.install("ufw")
	h.sh("ufw limit " + sshPort + "/tcp; ufw --force enable")
	var texts []string
	for i := range 14 {
		texts = append(texts, fmt.Sprintf(`files.line(%q, "# %d")`, []string{"plain", ".profile"}[i%2], i))
	}
	result := h.deploy(h.scripts(texts...)...)
	if !result.Success || !strings.Contains(result.output, "in case a firewall limits them") {
		t.Errorf("want a deploy that succeeds after a wait\n%s", result.output)
	}
}

// A container cannot restart, so a stand-in does what shows of that: sessions end, sshd is away, and the uptime is short.
func (h *host) standInForReboot() {
	h.put("/usr/local/sbin/reboot", "#!/bin/sh\nexec systemd-run /root/restart")
	h.put("/root/restart", `#!/bin/sh
		systemctl stop ssh; loginctl kill-user -s KILL admin
		for pid in $(grep -ls '^sshd' /proc/[0-9]*/comm | cut -d/ -f3); do kill -KILL $pid; done
		echo 1.0 1.0 >/run/uptime; mount --bind /run/uptime /proc/uptime
		sleep 3; systemctl start ssh`)
}

func TestTransportSurvivesAReboot(t *testing.T) {
	h := boot(t, "admin")
	h.standInForReboot()
	h.ends("changed", h.scripts(`server.reboot(delay=3, _sudo=True); server.shell("cat /proc/uptime >seen")`, `server.shell("id -un >>~admin/seen", _sudo=True)`)...)
	h.expect("cat ~admin/seen; "+adminLogins, "1.0 1.0\nroot\n2")
}
