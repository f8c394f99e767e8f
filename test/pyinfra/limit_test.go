package pyinfra

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
	"nopy/test/sshd"
)

func TestLimitTakesTheHostsThatPyinfraTakes(t *testing.T) {
	onEachPyinfra(t, func(t *testing.T, p *harness.Project) {
		server := harness.StartServer(t, t.TempDir(), sshd.Options{})
		t.Cleanup(server.Stop)
		p.Write("../.home/.ssh/known_hosts", server.KnownHosts(server.Port))
		p.Write("inventory.py", fmt.Sprintf(`_login = dict(ssh_hostname="127.0.0.1", ssh_port=%d, ssh_user=%q, ssh_key=%q)
web = [(name, _login) for name in ("web-1", "web-2")]
db = [(name, _login) for name in ("db-1", "web")]`, server.Port, server.User, server.KeyFile))
		p.Cube("a", "", fmt.Sprintf(`from pyinfra import host, inventory
from pyinfra.operations import server
server.shell(f"echo {host.name} of {len(inventory)}, {inventory.len_active_hosts()} active >>%s/log")`, p.Dir))
		deployed := func(deploy func()) string {
			p.Write("log", "")
			deploy()
			return strings.Join(slices.Sorted(strings.Lines(p.Read("log"))), "")
		}
		for _, patterns := range [][]string{{"web"}, {"db-1"}, {"*-1"}, {"web-[!1]", "db"}} {
			var flags []string
			for _, pattern := range patterns {
				flags = append(flags, "--limit", pattern)
			}
			stock := deployed(func() { run(p, "pyinfra", append(flags, "-y", "inventory.py", "cubes/a/deploy.py")...) })
			nopy := slices.Concat(flags, []string{"a", "--host", "inventory.py"})
			equal(t, fmt.Sprint(patterns), deployed(func() {
				reported := gjson.Get(p.Run(0, append(nopy, "--json")...).Stdout, "results.0.hosts.#").Int()
				equal(t, "hosts in the result", fmt.Sprint(reported), fmt.Sprint(strings.Count(stock, "\n")))
			}), stock)
			if len(patterns) > 1 {
				equal(t, "the printed script", deployed(func() { run(p, "sh", "-c", p.Run(0, append(nopy, "-P")...).Stdout) }), stock)
			}
		}
		equal(t, "an exclusion", deployed(func() { p.Run(0, "a", "--host", "inventory.py", "--limit", "web,!web-1") }), "web-2 of 4, 1 active\n")
	})
}
