//go:build library

package library

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// shopHosts gives each host of examples/three-tier the last number of its address.
var shopHosts = map[string]int{"stage": 10, "db-01": 11, "web-01": 12, "web-02": 13, "lb-01": 14, "web-03": 15}

// shop is a git checkout of examples/three-tier under one of its profiles. The folder is nopy's home too.
type shop struct {
	*testing.T
	home, profile, proxy, password string
}

func newShop(t *testing.T, profile, proxy string) *shop {
	s := &shop{T: t, home: t.TempDir(), profile: profile, proxy: proxy, password: "first-pass-4711"}
	local(t, "cp", "-r", "../../examples/three-tier/.", s.home)
	s.git("init")
	s.writeSSHConfig()
	return s
}

// clone returns a colleague's checkout, which knows nothing of the runs so far.
func (s *shop) clone() *shop {
	other := *s
	other.home = s.TempDir()
	s.git("clone", ".", other.home)
	other.writeSSHConfig()
	return &other
}

func (s *shop) state(name string) string { return setting(s.T, "STATE") + "-" + name }

func (s *shop) writeSSHConfig() {
	config := ""
	for name, number := range shopHosts {
		config += fmt.Sprintf("Host %s\nHostName 192.0.2.%d\nPort %s\nIdentityFile %s/key\n", name, number, sshPort, s.state(name))
	}
	writeFile(s.T, s.home+"/.ssh/config", config+"Host *\nStrictHostKeyChecking accept-new\nLogLevel ERROR\nUserKnownHostsFile "+s.home+"/.ssh/known_hosts\n")
	writeFile(s.T, s.home+"/.git/info/exclude", "/.*\n!/.nopyrc*\n!/.gitignore\n")
}

func (s *shop) boot(names ...string) {
	for _, name := range names {
		s.Cleanup(func() { local(s.T, "./host", "down", s.state(name)) })
		local(s.T, "./host", "up", setting(s.T, "IMAGE"), s.state(name), fmt.Sprint(shopHosts[name]), name)
	}
}

func (s *shop) on(name, script string) string {
	s.Helper()
	return local(s.T, "ssh", "-F", filepath.Join(s.home, ".ssh/config"), name, script)
}

// keeps checks that an action restarts nothing on some hosts.
func (s *shop) keeps(action func(), names ...string) {
	s.Helper()
	starts := func() (all string) {
		for _, name := range names {
			all += s.on(name, "systemctl show -p InvocationID 'shop*' caddy 'postgresql*' | sort; readlink -f /opt/shop/current; true")
		}
		return all
	}
	before := starts()
	action()
	s.expect(starts(), before)
}

func (s *shop) git(args ...string) string {
	s.Helper()
	return local(s.T, "git", slices.Concat([]string{"-C", s.home, "-c", "user.name=Ada", "-c", "user.email=ada@example.test"}, args)...)
}

// commit returns the label that a release of the files then gets.
func (s *shop) commit() string {
	s.git("add", ".")
	s.git("commit", "-m", "Change the shop")
	return s.git("rev-parse", "--short=7", "HEAD")
}

func (s *shop) edit(path, old, text string) {
	s.Helper()
	content := local(s.T, "cat", filepath.Join(s.home, path))
	if !strings.Contains(content, old) {
		s.Fatalf("%s has no %q", path, old)
	}
	writeFile(s.T, filepath.Join(s.home, path), strings.Replace(content, old, text, 1)+"\n")
}

func (s *shop) command(args ...string) *exec.Cmd {
	command := nopy(s.T, s.home, []string{"NOPY_PROFILE=" + s.profile, "NOPY_SECRET_DB_USER_PASSWORD=" + s.password})
	command.Args = append([]string{"nopy"}, args...)
	return command
}

// run checks the exit status of a command, and returns what it prints.
func (s *shop) run(status int, args ...string) string {
	s.Helper()
	command := s.command(args...)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		s.Fatalf("nopy %q: %s, want %d\n%s", args, command.ProcessState, status, output)
	}
	return string(output)
}

// deploy checks how a run ends, and returns the cubes of the steps that changed something or failed.
func (s *shop) deploy(succeeds bool, args ...string) string {
	s.Helper()
	result := outcomeOf(s.T, s.command(slices.Concat([]string{"install", "--json"}, args)...))
	if result.Success != succeeds {
		s.Fatalf("nopy %q: success is %v\n%s", args, result.Success, result.output)
	}
	var cubes []string
	for _, step := range result.Results {
		if mark, notable := map[string]string{"changed": "", "failed": "!"}[step.Status]; notable {
			cubes = append(cubes, step.Cube[strings.LastIndex(step.Cube, ":")+1:]+mark)
		}
	}
	return strings.Join(cubes, " ")
}

func (s *shop) expect(got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("\n got %s\nwant %s", got, want)
	}
}

// status checks which label `nopy status` gives for each web host, and which turns it calls open.
func (s *shop) status(want ...string) {
	s.Helper()
	output := s.run(0, "status", "--host", "web")
	s.Log("nopy status --host web\n" + output)
	var got []string
	for _, match := range regexp.MustCompile(`shop: (\S+) is active|the turn of (\S+) is open`).FindAllStringSubmatch(output, -1) {
		got = append(got, match[1]+match[2])
	}
	s.expect(strings.Join(got, " "), strings.Join(want, " "))
}

// visit opens a new connection each time, so the client never tries again by itself.
func (s *shop) visit(method, body string) (string, error) {
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	request := must(http.NewRequest(method, fmt.Sprint("http://192.0.2.", shopHosts[s.proxy]), strings.NewReader(body)))
	request.Host = s.proxy
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: status %s", method, response.Status)
	}
	return strings.TrimSpace(string(page)), err
}

// isLive checks that just these hosts get visitors, greet them alike and run the worker, and that the status agrees.
func (s *shop) isLive(label, greeting string, names ...string) {
	s.Helper()
	seen := map[string]bool{}
	for range 40 {
		page, err := s.visit(http.MethodGet, "")
		if err != nil || !strings.HasPrefix(page, greeting+",") {
			s.Fatalf("the shop says %q, %v; want %s", page, err, greeting)
		}
		seen[page[strings.LastIndex(page, " ")+1:]] = true
	}
	s.expect(fmt.Sprint(slices.Sorted(maps.Keys(seen))), fmt.Sprint(names))
	s.expect(s.markers(), "")
	for _, name := range names {
		s.on(name, `test "$(readlink /proc/$(pgrep -f '^python3 worker.py')/cwd)" = "$(readlink -f /opt/shop/current)"`)
		s.on(name, `test "$(/opt/shop/run pwd)" = "$(readlink -f /opt/shop/current)"`)
	}
	s.status(slices.Repeat([]string{label}, len(names))...)
}

// markers returns what the proxy has drained or holds.
func (s *shop) markers() string {
	return s.on(s.proxy, `ls /etc/caddy/nopy | sed -n 's/.*+\(drained\|held\)/\1/p'`)
}

// keepVisiting asks for pages and sends orders until the function that it returns is called.
func (s *shop) keepVisiting() (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	ended := make(chan int)
	go func() {
		visits := 0
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			method, body := http.MethodGet, ""
			visits++
			if visits%2 == 0 {
				method, body = http.MethodPost, "socks"
			}
			if _, err := s.visit(method, body); err != nil {
				s.Errorf("a request failed: %v", err)
			}
		}
		ended <- visits
	}()
	return func() {
		cancel()
		if visits := <-ended; visits < 20 {
			s.Errorf("only %d requests were made", visits)
		} else {
			s.Logf("%d requests were made", visits)
		}
	}
}

// killAtStart kills a deploy at both ends, between a host's switch to a release and its start.
func (s *shop) killAtStart(name string) {
	s.Helper()
	const pause = "/usr/local/sbin/systemctl"
	s.on(name, `cat >`+pause+` <<'END'
#!/bin/sh
[ "$1" = start ] || exec /usr/bin/systemctl "$@"
cut -d ' ' -f 5 /proc/$$/stat >/tmp/reached
exec sleep 100
END
chmod +x `+pause)
	killed := s.command("shop")
	if err := killed.Start(); err != nil {
		s.Fatal(err)
	}
	reached := s.on(name, "timeout 300 sh -c 'until [ -s /tmp/reached ]; do sleep 0.1; done'; find /tmp -name reached")
	if killed.Process.Kill() != nil || killed.Wait() == nil || reached == "" {
		s.Fatal("the run did not get to the start on " + name)
	}
	s.on(name, "rm "+pause+"; kill -9 -- -$(cat /tmp/reached)")
}

func TestAWeekOfTheThreeTierExample(t *testing.T) {
	t.Run("staging", weekOnStaging)
	t.Run("production", weekInProduction)
}

func weekOnStaging(t *testing.T) {
	s := newShop(t, "staging", "stage")
	s.boot("stage")
	s.on("stage", "apt-get update && apt-get install -y sudo")
	first := s.commit()
	s.deploy(true, "shop")
	s.isLive(first, "Welcome", "stage")
	defer s.keepVisiting()()

	t.Log("the only host gets a new release")
	s.edit("app/shop.py", "Welcome", "Hello")
	second := s.commit()
	s.expect(s.deploy(true, "shop"), "build release migrate drain release drain")
	s.isLive(second, "Hello", "stage")

	t.Log("a bad release")
	s.edit("app/shop.py", "count(*)", "no_such_column")
	s.expect(s.deploy(false, "shop", "HEALTH_TIMEOUT=10"), "build release migrate drain release! drain")
	s.git("checkout", "app")

	t.Log("a new port, which the proxy would miss")
	s.keeps(func() { s.mentions(s.run(1, "shop", "PORT=8001"), "a roll cannot move shop from port 8000") }, "stage")

	t.Log("a migration that fails")
	writeFile(t, s.home+"/app/migrations/002-typo.sql", "altr table visits;")
	s.keeps(func() { s.mentions(s.run(1, "shop"), `syntax error at or near "altr"`) }, "stage")
	s.status(second)
	s.expect(s.on("stage", "/opt/shop/run ls migrations"), "001-visits.sql")
	s.git("clean", "-f", "app")
	s.keeps(func() { s.expect(s.deploy(true, "shop"), "build release") }, "stage")
	s.isLive(second, "Hello", "stage")
}

func (s *shop) mentions(output, text string) {
	s.Helper()
	if !strings.Contains(output, text) {
		s.Errorf("want %q in\n%s", text, output)
	}
}

func weekInProduction(t *testing.T) {
	const roll = "release release migrate drain release drain drain release drain"
	s := newShop(t, "production", "lb-01")
	all, web := []string{"db-01", "web-01", "web-02", "lb-01"}, []string{"web-01", "web-02"}
	s.boot(all...)
	s.on("db-01", "apt-get update && apt-get install -y sudo")
	first := s.commit()
	s.deploy(true, "shop")
	s.isLive(first, "Welcome", web...)
	defer s.keepVisiting()()

	t.Log("nothing to release")
	s.keeps(func() {
		s.expect(s.deploy(true, "shop"), "")
		s.run(0, "shop", "--check", "--exit-code")
	}, all...)

	t.Log("a new password, through the second role")
	s.edit(".nopyrc.production.json", "shop_a", "shop_b")
	s.password = "second-pass-4711"
	rotated := s.commit()
	s.expect(s.deploy(true, "shop"), "_add-login "+roll)
	s.run(0, "bar-login", "OLD_USER=shop_a", "--host", "db")
	s.isLive(rotated, "Welcome", web...)

	t.Log("a bad release")
	s.edit("app/shop.py", "count(*)", "no_such_column")
	s.commit()
	s.keeps(func() {
		s.expect(s.deploy(false, "shop", "HEALTH_TIMEOUT=10"), "build release release migrate drain release! drain")
	}, "web-02")
	s.isLive(rotated, "Welcome", web...)

	t.Log("a good one, with a migration")
	s.edit("app/shop.py", "no_such_column", "count(page)")
	s.edit("app/shop.py", "Welcome", "Hello")
	writeFile(t, s.home+"/app/migrations/002-page.sql", "alter table visits add page text;")
	good := s.commit()
	s.expect(s.deploy(true, "shop"), "build "+roll)
	s.isLive(good, "Hello", web...)

	t.Log("back to the first, from a clone that has no build and no password")
	colleague := s.clone()
	colleague.password = "unknown"
	s.on("web-02", "mv /opt/shop/versions/1/.labels /opt/shop/versions/2/.labels -t /tmp --backup=numbered")
	s.keeps(func() { s.mentions(colleague.run(1, "rollback", "TO="+first), "has no release "+first) }, web...)
	s.on("web-02", "mv /tmp/.labels.~1~ /opt/shop/versions/1/.labels; mv /tmp/.labels /opt/shop/versions/2")
	s.expect(colleague.deploy(true, "rollback", "TO="+first), "drain rollback drain drain rollback drain")
	colleague.isLive(first, "Welcome", web...)

	t.Log("a roll is killed, and a colleague's plain deploy mends it")
	s.edit("app/shop.py", "Hello", "Greetings")
	last := s.commit()
	s.killAtStart("web-02")
	s.expect(s.markers(), "drained-192.0.2.13_8000")
	s.status(last, first, "app:roll")
	s = s.clone()
	s.keeps(func() { s.deploy(true, "shop") }, "web-01")
	s.isLive(last, "Greetings", web...)

	t.Log("one more host")
	s.boot("web-03")
	s.edit("terraform/production.json", `"web-02"`, `"web-02", "web-03"`)
	last = s.commit()
	s.keeps(func() { s.expect(s.deploy(true, "shop"), "install release migrate release proxy") }, web...)
	s.isLive(last, "Greetings", "web-01", "web-02", "web-03")

	t.Log("one fewer")
	s.edit("terraform/production.json", `"web-01", `, "")
	last = s.commit()
	s.expect(s.deploy(true, "shop"), "proxy")
	s.run(0, "uninstall", "app:release", "APP=shop", "--host", "web-01")
	s.expect(s.on("web-01", "pgrep -u shop; ls /opt /var/lib/nopy/status | grep shop; true"), "")
	s.isLive(last, "Greetings", "web-02", "web-03")
}
