//go:build library

package library

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// webServer answers with the file "page" and $GREETING. It needs only Debian's perl-base.
// Its path /slow takes until the file "slow" that it makes is deleted, and
// /health fails while the file "sick" exists.
const webServer = `use IO::Socket::INET;
$SIG{CHLD} = 'IGNORE';
$server = IO::Socket::INET->new(LocalPort => $ENV{PORT}, Listen => 50, ReuseAddr => 1) or die "cannot listen: $!\n";
while (1) {
	$client = $server->accept or next;
	next if fork;
	$request = <$client>;
	while (<$client>) { last if /^\r?$/ }
	if ($request =~ m{/slow}) { open F, '>', "$ENV{HOME}/slow"; sleep 1 while -e "$ENV{HOME}/slow" }
	$status = $request =~ m{/health} && -e 'sick' ? '500 Sick' : '200 OK';
	print $client "HTTP/1.0 $status\r\n\r\n", qx(cat page), " $ENV{GREETING}";
	exit;
} continue { close $client }
`

const (
	shopPage   = "curl -sS --max-time 5 127.0.0.1:8000"
	shopStarts = "systemctl show -p InvocationID shop"
)

// writeApp puts an application into the folder "app" beside nopy.
func (h *host) writeApp(page string) {
	writeFile(h.T, filepath.Join(h.home, "app/server.pl"), webServer)
	writeFile(h.T, filepath.Join(h.home, "app/page"), page)
}

// release returns the arguments of app:release. Each of more takes the place of one with its key.
func release(more ...string) []string {
	args := []string{"app:release", "APP=shop", "SOURCE=app", "COMMAND=exec perl server.pl", "HEALTH_URL=/health"}
	for _, setting := range more {
		key, _, _ := strings.Cut(setting, "=")
		args = append(slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, key+"=") }), setting)
	}
	return args
}

func (h *host) activeRelease() string { return h.sh("basename $(readlink -f /opt/shop/current)") }

func TestRelease(t *testing.T) {
	forEachLogin(t, func(h *host) {
		const secret = "it's \"$HOME\" `id` \\n 100% #zq4711"
		withoutSecrets := h
		h = h.with("NOPY_SECRET_SECRET_ENV", fmt.Sprintf(`{"TOKEN": %q}`, secret+"\nline two"))
		h.writeApp("one")
		writeFile(h.T, filepath.Join(h.home, "app/.env"), "private")
		writeFile(h.T, filepath.Join(h.home, "app/.nopy.history.json"), `{"entries": []}`)

		h.conceals("zq4711", "/opt/shop/next/env", release(`ENV={"GREETING":"hello"}`)...)
		first := h.activeRelease()
		h.expect(shopPage, "one hello")
		h.expect("ls -A /opt/shop/current/; systemctl is-enabled shop; stat -c '%U %a' /opt/shop/active/env /var/lib/shop",
			"page\nserver.pl\nenabled\nroot 600\nshop 750")
		h.expect(`pid=$(systemctl show --value -p MainPID shop); stat -c %U /proc/$pid; grep -z ^TOKEN= /proc/$pid/environ | tr -d '\0'`,
			"shop\nTOKEN="+secret+"\nline two")
		h.neverSent("zq4711", "/opt/shop/next/env")

		h.Log("secrets that were forgotten")
		h.keeps(shopStarts+"; cat /opt/shop/next/env", func() { withoutSecrets.refuses("SECRET_ENV is not given", release()...) })

		h.Log("shipping alone")
		h.writeApp("two")
		h.keeps(shopStarts+";"+shopPage, func() { h.ends("changed", release("ACTIVATE=false")...) })
		h.expect(`/opt/shop/run sh -c 'id -un; cat page; echo; printenv TOKEN'`, "shop\ntwo\n"+secret+"\nline two")

		h.Log("a release, and the way back to the one before with its environment")
		h.ends("changed", release(`ENV={"GREETING":"hi"}`)...)
		second := h.activeRelease()
		h.expect(shopPage, "two hi")
		h.keeps(shopStarts, func() { h.ends("unchanged", release(`ENV={"GREETING":"hi"}`)...) })
		check := h.deploy(append(release("COMMAND=perl -w server.pl"), "--check")...).output
		if !strings.Contains(check, "+ perl -w server.pl") || !regexp.MustCompile(`"Switch to [^}]*"changed"`).MatchString(check) {
			h.Errorf("the check does not show the new command and the switch\n%s", check)
		}
		h.previews("Go back to the release "+first, rollback()...)
		h.expect(shopPage, "one hello")
		h.converges(rollback("TO=" + second)...)
		h.expect(shopPage, "two hi")

		h.Log("a release that is not healthy")
		writeFile(h.T, filepath.Join(h.home, "app/sick"), "")
		h.refuses("did not answer at http://127.0.0.1:8000/health", release("HEALTH_TIMEOUT=3")...)
		h.expect(shopPage, "two hi")
		h.expect("/opt/shop/run ls", "page\nserver.pl")

		h.Log("secrets that are taken away")
		if err := os.Remove(filepath.Join(h.home, "app/sick")); err != nil {
			h.Fatal(err)
		}
		withoutSecrets.with("NOPY_SECRET_SECRET_ENV", "{}").ends("changed", release()...)
		h.expect("cat /opt/shop/active/env", `PORT="8000"`)
		withoutSecrets.ends("unchanged", release()...)

		h.sh("touch /var/lib/shop/orders")
		h.removes("Stop and remove shop.service", release()...)
		h.expect("set +e; pgrep -u shop; find /opt /etc/systemd -name 'shop*'; ls /var/lib/shop", "orders")
		h.removal().converges(release("PURGE=true")...)
		h.expect("set +e; getent passwd shop; getent group shop; ls -d /var/lib/shop 2>/dev/null; true", "")
	})
}

func TestReleaseGainsPipefailAtItsNextSwitch(t *testing.T) {
	forEachLogin(t, func(h *host) {
		const shell = "grep -o '^ExecStart=[^ ]*' /etc/systemd/system/shop.service"
		h.writeApp("one")
		h.ends("changed", release()...)
		h.sh("sed -i 's|/bin/bash --norc -eo pipefail -c|/bin/sh -ec|' /etc/systemd/system/shop.service; systemctl daemon-reload")
		h.keeps(shopStarts, func() { h.ends("unchanged", release()...) })

		h.refuses("is active again", release("COMMAND=false | cat; perl server.pl")...)
		h.expect(shell, "ExecStart=/bin/sh")
		h.ends("changed", release("COMMAND=echo $UNSET\r\nperl server.pl\r\n")...)
		h.expect(shell, "ExecStart=/bin/bash")
	})
}

func TestReleaseThatGoesWrong(t *testing.T) {
	h := boot(t, "root")
	h.writeApp("one")

	h.Log("names that are taken")
	for _, name := range []string{"ssh", "root", "dpkg"} {
		h.refuses("app:release did not make", release("APP="+name)...)
	}
	h.removal().refuses("app:release did not make", release("APP=dpkg", "PURGE=true")...)

	h.Log("a first release that exits")
	h.refuses("no database today", release("COMMAND=echo no database today; exit 3")...)
	h.expect("systemctl is-active shop || true", "inactive")
	h.refuses("shop has no earlier release", rollback()...)

	h.ends("changed", release()...)
	first := h.activeRelease()
	h.refuses("set TO to one of: "+first, rollback("TO=0123456789ab")...)
	h.refuses("another program answers", release("APP=other")...)

	h.Log("a run that is killed between the switch and the start")
	h.writeApp("two")
	h.cutShort("systemctl", "start", release()...)
	h.ends("changed", release()...)
	h.expect(shopPage, "two")

	h.Log("a source that is missing")
	h.refuses("cannot read SOURCE "+filepath.Join(h.home, "dist"), release("SOURCE=dist")...)

	h.Log("archives of the same content, a path from the project's folder, and the outputs")
	local(t, "tar", "-czf", filepath.Join(h.home, "app.tgz"), "-C", filepath.Join(h.home, "app"), ".")
	local(t, "python3", "-m", "zipfile", "-c", filepath.Join(h.home, "app.zip"), filepath.Join(h.home, "app/page"), filepath.Join(h.home, "app/server.pl"))
	writeFile(t, filepath.Join(h.home, "nopyfile.mjs"), `import { output } from '@bitsquare/nopy-cubes';
		import { z } from 'zod';
		export default [
			{ id: 'note', schema: z.object({ AT: z.string(), DIR: z.string() }), run: 'echo "$AT $DIR" >outputs' },
			{ id: 'tell', dependencies: () => [['note', { AT: output('app:release.ADDRESS'), DIR: output('app:release.RELEASE_DIR') }]] },
		];`)
	h.ends("unchanged", release("SOURCE=app.tgz")...)
	h.ends("unchanged", append(release("SOURCE=app.zip"), "-C", filepath.Join(h.home, "app"))...)
	if result := h.deploy(append(release("NETWORK=192.0.2.0/24"), "tell")...); !result.Success {
		t.Fatal(result.output)
	}
	if got, want := local(t, "cat", filepath.Join(h.home, "outputs")), hostAddress+":8000 /opt/shop/releases/"+h.activeRelease(); got != want {
		t.Errorf("the outputs are %q, want %q", got, want)
	}
	local(t, "tar", "-cPf", filepath.Join(h.home, "absolute.tar"), filepath.Join(h.home, "app/page"))
	h.refuses("leads out of the release", release("SOURCE=absolute.tar")...)

	h.Log("links, exclusions, and the last few releases")
	writeFile(t, filepath.Join(h.home, "app/logs/it's old.log"), "")
	writeFile(t, filepath.Join(h.home, "app/.env.public"), "")
	if err := os.Symlink("page", filepath.Join(h.home, "app/link")); err != nil {
		t.Fatal(err)
	}
	h.ends("changed", release("KEEP=2", "EXCLUDE=*.log !.env.public")...)
	h.expect("cd /opt/shop/current; find . -mindepth 1 | sort | xargs; readlink link", "./.env.public ./link ./logs ./page ./server.pl\npage")
	h.expect("ls -A /opt/shop/releases | wc -l; ls /opt/shop/releases | grep "+first+" || true", "2")

	h.Log("a single file that serves no HTTP")
	writeFile(t, filepath.Join(h.home, "worker"), "#!/bin/sh\nexec sleep 1000\n")
	h.ends("changed", release("APP=worker", "SOURCE=worker", "COMMAND=./worker", "HEALTH_URL=")...)
	h.expect("pgrep -u worker -c sleep", "1")
}

// answering returns the applications that get some of many requests to the site.
func (h *host) answering() string {
	h.Helper()
	return h.sh(`for _ in $(seq 40); do curl -s -H 'Host: shop.test' -w '%{http_code}\n' 127.0.0.1; done | sort -u | paste -sd,`)
}

func TestProxy(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.put("/srv/app/server.pl", webServer)
		for i, name := range []string{"a", "b", "c"} {
			h.sh(fmt.Sprintf(`mkdir /srv/%[1]s; printf %[1]s >/srv/%[1]s/page
				systemd-run -u %[1]s --working-directory=/srv/%[1]s -E HOME=/srv/%[1]s -E PORT=800%[2]d perl /srv/app/server.pl`, name, i+1))
		}
		proxy := []string{"caddy:proxy", "DOMAIN=http://shop.test http://www.shop.test", "HEALTH_PATH=/health"}
		all := append(slices.Clone(proxy), "BACKENDS=127.0.0.1:8001 127.0.0.1:8002 127.0.0.1:8003")
		drain := func(port int, more ...string) []string {
			return append([]string{"caddy:drain", "DOMAIN=www.shop.test", fmt.Sprint("BACKEND=127.0.0.1:", port)}, more...)
		}
		answer := func(want string) {
			h.Helper()
			var got string
			if !eventually(func() bool { got = h.answering(); return got == want }) {
				h.Fatalf("%q answer, want %q", got, want)
			}
		}

		h.ends("unchanged", drain(8001)...)
		h.previews("reverse_proxy * 127.0.0.1:8001 127.0.0.1:8002 127.0.0.1:8003", all...)
		answer("a 200,b 200,c 200")
		h.keeps(serviceStarts, func() {
			h.converges(append(slices.Clone(all), "SITE_OF=shop")...)
			h.refuses("shop.test serves shop", append(slices.Clone(all), "SITE_OF=blog")...)
			h.converges(all...)
		})
		h.ends("unchanged", drain(8009)...)
		h.refuses("shop.test would go on sending requests", "caddy:drain", "DOMAIN=shpo.test", "BACKEND=127.0.0.1:8001")

		h.Log("one backend is drained with no reload, and stays so")
		h.keeps(serviceStarts, func() { h.previews("Drain 127.0.0.1:8001", drain(8001)...) })
		h.ends("unchanged", all...)
		answer("b 200,c 200")

		h.Log("a backend that is needed is not drained")
		h.sh("touch /srv/c/sick")
		answer("b 200")
		h.refuses("this would take shop.test down", drain(8002)...)
		answer("b 200")

		h.Log("a drain waits for the requests under way")
		slow := exec.Command("curl", "-qfsS", "-H", "Host: shop.test", "http://"+hostAddress+"/slow")
		if err := slow.Start(); err != nil {
			h.Fatal(err)
		}
		h.sh("timeout 10 sh -c 'until [ -e /srv/b/slow ]; do sleep 0.1; done'; rm /srv/c/sick")
		answer("b 200,c 200")
		h.sh(`systemd-run sh -c 'until ls /etc/caddy/nopy/*drained*8002; do sleep 0.1; done; sleep 3; rm /srv/b/slow'`)
		h.ends("changed", drain(8002)...)
		h.expect("ls /srv/b", "page")
		if err := slow.Wait(); err != nil {
			h.Errorf("the request under way failed: %v", err)
		}
		answer("c 200")
		h.refuses("the last backend", drain(8003)...)
		h.ends("changed", drain(8003, "FORCE=true")...)
		answer("503")

		h.converges(drain(8001, "DRAINED=false")...)
		answer("a 200")
		h.removal().ends("changed", drain(8002)...)
		answer("a 200,b 200")
		h.refuses("this would take shop.test down", append(proxy, "BACKENDS=127.0.0.1:8009")...)
		answer("a 200,b 200")

		h.removal().refuses("this would take shop.test www.shop.test down", "caddy")
		h.removes("Will remove /etc/caddy/nopy/shop.test.caddy", all...)
		h.expect("ls /etc/caddy/nopy; curl -s -H 'Host: shop.test' 127.0.0.1/health", "tls")
		h.removes("Remove Caddy", "caddy")
		h.expect("set +e; command -v caddy; ls -d /var/lib/caddy", "/var/lib/caddy")
		h.removal().converges("caddy", "PURGE=true")
		h.sh("[ ! -e /var/lib/caddy ]")
	})
}

// The example is deployed with a copy of each cube, which must need nothing but its own folder.
func TestExampleOfAnApplicationServer(t *testing.T) {
	h := boot(t, "root").with("NOPY_SECRET_RESTIC_PASSWORD", "a long password")
	project := filepath.Join(h.home, "project")
	config := regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(local(t, "cat", "../../docs/application-server.md"))[1]
	writeFile(t, project+"/dist/server.pl", webServer)
	writeFile(t, project+"/dist/shop", "#!/bin/sh\nGREETING=$(psql -XAtc 'select current_database()') exec perl server.pl\n")
	writeFile(t, project+"/dist/page", "served from")
	for _, id := range []string{"db:postgres:database", "app:release", "caddy:proxy", "backup:restic"} {
		create := nopy(t, project, h.env)
		create.Args = []string{"nopy", "create-cube", "cubes/" + strings.ReplaceAll(id, ":", "-"), "--from", id, "--id", "my:" + id}
		if output, err := create.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		config = strings.Replace(config, `"`+id, `"my:`+id, 1)
	}
	writeFile(t, project+"/.nopyrc.json", strings.Replace(config, "{", `{"builtinCubes": true, "cubeDirs": ["cubes"],`, 1))

	h.previews("Create the database shop", "-C", project, "shop", "TLS=internal")
	h.serves("served from shop", append(h.caddyAuthority(), "https://shop.example.com/")...)
	h.expect("systemctl start restic-main; restic-main ls latest | grep -e dump$ -e lib/shop$", "/var/backups/restic-main/shop.dump\n/var/lib/shop")
}

func TestWrongValuesForAnApplicationServer(t *testing.T) {
	valid := map[string]any{
		"SOURCE": "dist", "COMMAND": "./shop", "DATABASE": "shop", "BACKENDS": []string{"[2001:db8::1]:80", "web-01:8000"},
		"BACKEND": "web-01:8000", "REPOSITORY": "sftp:backup@example.test:/srv/repo", "RESTIC_PASSWORD": "a long password",
		"PATHS": "/srv", "NETWORKS": "samenet 10.0.0.0/8 2001:db8::1",
	}
	for _, test := range [][3]string{
		{"app:release", "APP", "../etc"},
		{"app:release", "ENV", `{"PORT": 80}`},
		{"app:release", "ENV", `{"A B": "c"}`},
		{"app:release", "HEALTH_URL", "http://bob:secret@localhost/"},
		{"app:release", "KEEP", "0"},
		{"app:release", "PROCESSES", `{"../x": "./shop"}`},
		{"app:release", "PROCESSES", `{"worker": " "}`},
		{"app:release", "SHARED_PATHS", "../storage"},
		{"app:release", "SHARED_PATHS", "/storage"},
		{"app:release", "SHARED_PATHS", "storage/ storage/logs"},
		{"app:release", "HEALTH_HOST", "http://shop.test/"},
		{"app:release", "LABEL", "$(git describe)"},
		{"app:rollback", "TO", "two\nlines"},
		{"db:postgres", "NETWORKS", "10.0.0.0/8 trust"},
		{"db:postgres", "NETWORKS", "none 10.0.0.0/8"},
		{"db:postgres:database", "DATABASE", "it's"},
		{"db:postgres:database", "OWNER", "postgres"},
		{"caddy:proxy", "BACKENDS", "web-01"},
		{"caddy:proxy", "BACKENDS", ""},
		{"caddy:proxy", "HEALTH_PATH", "/{env.HOME}"},
		{"caddy:drain", "BACKEND", "web-01"},
		{"backup:restic", "REPOSITORY", "rest:https://bob:secret@example.test/"},
		{"backup:restic", "PATHS", ""},
		{"backup:restic", "PATHS", "srv"},
	} {
		cube, key, values := test[0], test[1], maps.Clone(valid)
		values[key] = test[2]
		if result := plan(t, cube, values); result.Success || !strings.Contains(result.output, key) {
			t.Errorf("%s: want an error about %s=%q\n%s", cube, key, test[2], result.output)
		}
	}
	for _, cube := range []string{"app:release", "app:rollback", "db:postgres:database", "caddy:proxy", "caddy:drain", "backup:restic"} {
		accepts(t, cube, valid)
	}
}
