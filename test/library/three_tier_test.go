//go:build library

package library

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const proxyAddress = "192.0.2.14"

var tiers = []string{"db-01", "web-01", "web-02", "lb-01"}

// shop is a copy of examples/three-tier, and its four hosts.
type shop struct {
	*testing.T
	home, source string
}

func bootShop(t *testing.T) shop {
	s := shop{T: t, home: t.TempDir()}
	local(t, "cp", "-r", "../../examples/three-tier/.", s.home)
	s.source = local(t, "cat", filepath.Join(s.home, "app/shop.py"))
	config := ""
	for i, name := range tiers {
		state, number := setting(t, "STATE")+"-"+name, fmt.Sprint(11+i)
		t.Cleanup(func() { local(t, "./host", "down", state) })
		local(t, "./host", "up", setting(t, "IMAGE"), state, number, name)
		config += fmt.Sprintf("Host %s\nHostName 192.0.2.%s\nPort %s\nIdentityFile %s/key\n", name, number, sshPort, state)
	}
	writeFile(t, filepath.Join(s.home, ".ssh/config"), config+"Host *\nStrictHostKeyChecking accept-new\nLogLevel ERROR\nUserKnownHostsFile "+s.home+"/.ssh/known_hosts\n")
	for _, name := range tiers {
		s.on(name, "apt-get update && apt-get install -y sudo")
	}
	return s
}

func (s shop) on(name, script string) string {
	s.Helper()
	return local(s.T, "ssh", "-F", filepath.Join(s.home, ".ssh/config"), name, script)
}

func (s shop) onAll(script string) (outputs []string) {
	for _, name := range tiers {
		outputs = append(outputs, s.on(name, script))
	}
	return outputs
}

func (s shop) command(args ...string) *exec.Cmd {
	command := nopy(s.T, s.home, []string{"NOPY_SECRET_DB_PASSWORD=db-pass-4711"}, args...)
	command.Args = slices.DeleteFunc(command.Args, func(word string) bool { return word == "--no-save-history" })
	return command
}

// deploy checks how a run ends, and returns the cubes of the steps that changed something or failed.
func (s shop) deploy(succeeds bool, args ...string) string {
	s.Helper()
	result := outcomeOf(s.T, s.command(args...))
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

func (s shop) edit(old, text string) {
	writeFile(s.T, filepath.Join(s.home, "app/shop.py"), strings.Replace(s.source, old, text, 1))
}

// visit opens a new connection each time, so the client never tries again by itself.
func visit() (string, error) {
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	request := must(http.NewRequest(http.MethodGet, "http://"+proxyAddress, nil))
	request.Host = "lb-01"
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("status %s", response.Status)
	}
	return strings.TrimSpace(string(page)), err
}

// serves checks that both web hosts get visitors, and greet them alike.
func (s shop) serves(greeting string) {
	s.Helper()
	seen := map[string]bool{}
	for range 40 {
		page, err := visit()
		if err != nil || !strings.HasPrefix(page, greeting+",") {
			s.Fatalf("the shop says %q, %v; want %s", page, err, greeting)
		}
		seen[page[strings.LastIndex(page, " ")+1:]] = true
	}
	if drained := s.drained(); len(seen) != 2 || drained != "" {
		s.Fatalf("%v answer, and %q is drained", seen, drained)
	}
}

func (s shop) drained() string {
	return s.on("lb-01", "ls /etc/caddy/nopy | sed -n 's/.*+drained-//p'")
}

// keepVisiting asks for pages until the function that it returns is called.
func (s shop) keepVisiting() (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	ended := make(chan int)
	go func() {
		visits := 0
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if _, err := visit(); err != nil {
				s.Errorf("a request failed: %v", err)
			}
			visits++
		}
		ended <- visits
	}()
	return func() {
		cancel()
		if visits := <-ended; visits < 20 {
			s.Errorf("only %d requests were made", visits)
		}
	}
}

func TestThreeTier(t *testing.T) {
	s := bootShop(t)
	expect := func(got, want string) {
		t.Helper()
		if got != want {
			t.Fatalf("\n got %s\nwant %s", got, want)
		}
	}
	const starts = "systemctl show -p InvocationID shop caddy 'postgresql*' | sort"
	s.deploy(true, "shop")
	s.serves("Welcome")
	defer s.keepVisiting()()

	t.Log("a second run")
	before := s.onAll(starts)
	expect(s.deploy(true, "shop"), "migrate drain drain drain drain")
	expect(fmt.Sprint(s.onAll(starts)), fmt.Sprint(before))

	t.Log("a rolling release")
	s.edit("Welcome", "Hello")
	writeFile(t, filepath.Join(s.home, "app/migrations/002-page.sql"), "alter table visits add page text;")
	expect(s.deploy(true, "shop"), "build release release migrate drain release drain drain release drain")
	expect(s.on("db-01", "cd /; runuser -u postgres -- psql -XAt shop -c 'select count(page) from visits'"), "0")
	s.serves("Hello")

	t.Log("a bad release")
	untouched := s.on("web-02", starts+"; readlink -f /opt/shop/current")
	s.edit("count(*)", "no_such_column")
	expect(s.deploy(false, "shop", "HEALTH_TIMEOUT=5"), "build release release migrate drain release! drain")
	s.serves("Hello")
	expect(s.on("web-02", starts+"; readlink -f /opt/shop/current"), untouched)

	t.Log("a run that is killed between the switch to a release and its start")
	s.edit("Welcome", "Greetings")
	const pause = "/usr/local/sbin/systemctl"
	s.on("web-02", `cat >`+pause+` <<'END'
#!/bin/sh
[ "$1" = start ] || exec /usr/bin/systemctl "$@"
cut -d ' ' -f 5 /proc/$$/stat >/tmp/reached
exec sleep 100
END
chmod +x `+pause)
	killed := s.command("shop")
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	reached := s.on("web-02", "timeout 300 sh -c 'until [ -s /tmp/reached ]; do sleep 0.1; done'; find /tmp -name reached")
	if killed.Process.Kill() != nil || killed.Wait() == nil || reached == "" {
		t.Fatal("the run did not get to the start on web-02")
	}
	s.on("web-02", "rm "+pause+"; kill -9 -- -$(cat /tmp/reached)")
	expect(s.drained(), "192.0.2.13_8000")
	expect(s.deploy(true, "--resume"), "release drain")
	s.serves("Greetings")
}
