package manual_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
)

func (s *sitting) expectPlan(path, want string) {
	s.t.Helper()
	if got := gjson.Get(s.stdout.String(), "plan."+path).Get("@ugly").Raw; got != want || !gjson.Valid(s.stdout.String()) {
		s.t.Errorf("%s is %s, want %s, in %s", path, got, want, &s.stdout)
	}
}

func TestWholeWorkflow(t *testing.T) {
	p, recorder := deployable(t)
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "hosts": ["@local"], "env": {"PORT": 81}}`)
	for n := range 200 {
		p.Cube(fmt.Sprint("filler", n), "", recorder)
	}
	p.Cube("tls", `schema: z.object({ NAME: z.string(), DAYS: z.number().default(30) })`, recorder)
	p.Cube("shop", `secrets: ["TOKEN"], schema: z.object({
		TITLE: z.string().describe("Heading"), PORT: z.number().max(9999, "too-high").default(80), TLS: z.boolean().default(false),
		SIZE: z.enum(["s", "m", "l"]).default("m"), TAGS: z.array(z.string()).default([]), TOKEN: z.string(),
	}), dependencies: (vars) => vars.TLS ? [["tls", { NAME: "fixed" }]] : []`, recorder)

	s := sitDown(p, "--json")
	s.on("Which cubes?", "shop"+tick+wipe+"filler199"+tick+enter).on("Which hosts?", enter)
	s.on("Heading", "it's $5"+enter+"000"+enter).on("too-high", wipe+"8080"+enter+"y"+enter+down+enter+wipe+`["a b"]`+enter+"zq7 zq8"+enter)
	screen := s.on("DAYS", wipe+"90"+enter).on(`shop TITLE="it's $5"`, "").on(agreement, yes).end(0)

	deployed := []string{
		`tls @local {"DAYS": 90, "NAME": "fixed", "PORT": 81}`,
		`shop @local {"PORT": 8080, "SIZE": "l", "TAGS": ["a b"], "TITLE": "it's $5", "TLS": true, "TOKEN": "zq7 zq8"}`,
		`filler199 @local {"PORT": 81}`,
	}
	expectLog(p, deployed...)
	expectShown(t, screen, "The filler0 cube", "./cubes", "81 (env)", "NOPY_SECRET_TOKEN")
	if stdout := s.stdout.String(); !gjson.Valid(stdout) || !gjson.Get(stdout, "success").Bool() {
		t.Errorf("standard output is not the result alone: %q", stdout)
	}
	expectHidden(t, map[string]string{"the screen": screen}, "zq")
	expectHidden(t, filesOf(p), "zq7 zq8")

	repeat(p, screen, "", "NOPY_SECRET_TOKEN=zq7 zq8")
	expectLog(p, deployed...)
}

func TestCancellingDeploysNothing(t *testing.T) {
	pages := [][2]string{{"Which cubes?", "second" + enter}, {"Which hosts?", enter}, {"A name, user@host", "@local" + enter}, {"SECOND", enter}, {"FIRST", enter}, {agreement, ""}}
	for last, page := range pages {
		for name, key := range map[string]string{"Esc": escape, "Ctrl-C": ctrlC} {
			t.Run(name+" at "+page[0], func(t *testing.T) {
				p, recorder := deployable(t)
				p.Cube("first", `schema: z.object({ FIRST: z.string().default("a") })`, recorder)
				p.Cube("second", `schema: z.object({ SECOND: z.string().default("b") }), dependencies: () => ["first"]`, recorder)
				s := sitDown(p, "-s", "session.json")
				for _, answered := range pages[:last] {
					s.on(answered[0], answered[1])
				}
				s.on(page[0], key).end(130)
				if left := p.Read("log") + p.Read(historyFile) + p.Read("session.json") + s.stdout.String(); left != "" {
					t.Errorf("a cancelled run left %s", left)
				}
			})
		}
	}
}

func TestSignalAtAPrompt(t *testing.T) {
	p, recorder := deployable(t)
	p.Cube("app", "", recorder)
	s := sitDown(p).on("Which cubes?", "")
	must(t, s.command.Process.Signal(syscall.SIGTERM))
	s.end(143)
	expectLog(p)
}

func TestEmptySelectionIsNotRecorded(t *testing.T) {
	p, recorder := deployable(t)
	p.Cube("app", "", recorder)
	sitDown(p).on("Which cubes?", tick+tick+enter).end(0)
	if left := p.Read("log") + p.Read(historyFile); left != "" {
		t.Errorf("an empty run left %s", left)
	}
}

func planning(t *testing.T) *harness.Project {
	t.Parallel()
	return harness.NewProject(t)
}

func TestHostPicker(t *testing.T) {
	for name, c := range map[string]struct {
		pages        [][2]string
		hosts, login string
	}{
		"several, by key": {[][2]string{{"Which hosts?", down + tick + down + tick + enter}, {"log in", enter}}, `["web-02","web-03"]`, `{"method":"ssh-key"}`},
		"custom, by password": {
			[][2]string{{"Which hosts?", "custom" + enter}, {"A name, user@host", "a:2222, b" + enter}, {"log in", down + enter}, {"Leave it empty", "ann" + enter}},
			`["a:2222","b"]`, `{"method":"password","username":"ann"}`,
		},
		"docker":  {[][2]string{{"Which hosts?", "docker" + enter}, {"debian:12", "alpine:3" + enter}}, `["@docker/alpine:3"]`, `{"method":"ssh"}`},
		"vagrant": {[][2]string{{"Which hosts?", "vagrant" + enter}, {"Vagrantfile", enter}}, `["@vagrant/default"]`, `{"method":"ssh"}`},
	} {
		t.Run(name, func(t *testing.T) {
			p := planning(t)
			p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "hosts": ["web-01", "web-02", "web-03"]}`)
			p.Cube("app", "", "")
			s := sitDown(p, "app", "-n", "--json", "-s", "session.json")
			for _, page := range c.pages {
				s.on(page[0], page[1])
			}
			screen := s.end(0)
			s.expectPlan("#.host", c.hosts)
			if login := gjson.Get(p.Read("session.json"), "auth|@ugly").Raw; login != c.login {
				t.Errorf("the login is %s, want %s", login, c.login)
			}
			if again := repeat(p, screen, "-n --json"); again != s.stdout.String() {
				t.Errorf("the repeated run plans\n%s\nnot\n%s", again, &s.stdout)
			}
			if replayed := sitDown(p, "-l", "session.json", "-n", "--json"); replayed.end(0) != "" || replayed.stdout.String() != s.stdout.String() {
				t.Errorf("the replay shows %q and plans\n%s", replayed.shown(), &replayed.stdout)
			}
		})
	}
}

func TestFlagsSettleTheirQuestions(t *testing.T) {
	p := planning(t)
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "hosts": ["web-01"]}`)
	p.Cube("app", `schema: z.object({ PORT: z.number().default(80) })`, "")
	p.Cube("needy", `schema: z.object({ NAME: z.string() })`, "")
	sitDown(p, "app", "PORT=1", "-K", "-n").on("Which hosts?", enter).end(0)
	sitDown(p, "app", "--host", "web-01", "-D", "-n").end(0)
	sitDown(p, "graph", "needy").end(0)
	expectShown(t, sitDown(p, "needy", "--host", "web-01", "-D", "-n").end(1), "NAME")
}

func TestFormIsAskedOnceForAllHosts(t *testing.T) {
	p := planning(t)
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "hostEnv": {"b": {"ZONE": "south"}}}`)
	p.Cube("app", `schema: z.object({ NAME: z.string(), ZONE: z.string().default("north") })`, "")
	s := sitDown(p, "app", "--host", "a,b,c", "-n", "--json").on("NAME", "shop"+enter+enter)
	screen := s.end(0)
	s.expectPlan("#.variables.NAME", `["shop","shop","shop"]`)
	s.expectPlan("#.variables.ZONE", `["north","south","north"]`)
	if again := repeat(p, screen, "-n --json"); again != s.stdout.String() {
		t.Errorf("the repeated run plans\n%s", again)
	}
}

func TestFormCanLeaveKeysToTheInventory(t *testing.T) {
	p, recorder := deployable(t)
	p.Write("inventory.py", `hosts = [("@local", {"NAME": "shop", "ZONE": "south"})]`)
	p.Cube("app", `schema: z.object({ NAME: z.string(), ZONE: z.string().default("north") })`, recorder)
	sitDown(p, "app", "--host", "inventory.py", "--ssh-user", "me").on("NAME", enter+enter).on(agreement, yes).end(0)
	expectLog(p, `app @local {"NAME": "shop", "ZONE": "south"}`)
}

func TestRepeatCommand(t *testing.T) {
	for name, c := range map[string]struct {
		arguments []string
		pages     [][2]string
	}{
		"two answers for one cube": {[]string{"team"}, [][2]string{{"USER=ann", wipe + "fish" + enter}, {"bob", wipe + "zsh" + enter}}},
		"one of two changed":       {[]string{"team"}, [][2]string{{"USER=ann", enter}, {"bob", wipe + "zsh" + enter}}},
		"line breaks":              {[]string{"user", "USER=a\nb\n"}, [][2]string{{"SHELL", wipe + enter}}},
		"random default":           {[]string{"random"}, [][2]string{{"(default)", enter}}},
	} {
		t.Run(name, func(t *testing.T) {
			p, recorder := deployable(t)
			p.Cube("user", `schema: z.object({ USER: z.string(), SHELL: z.string().default("sh") })`, recorder)
			p.Cube("team", `dependencies: () => [["user", { USER: "ann" }], ["user", { USER: "bob" }]]`, "")
			p.Cube("random", `schema: z.object({ NAME: z.string().default(() => uniqid(12)) })`, recorder)
			s := sitDown(p, append(c.arguments, "--host", "@local")...)
			for _, page := range c.pages {
				s.on(page[0], page[1])
			}
			screen := s.on(agreement, yes).end(0)
			first := strings.TrimSpace(p.Read("log"))
			repeat(p, screen, "")
			expectLog(p, first, first)
		})
	}
}

func TestFormHidesAConfiguredSecret(t *testing.T) {
	p, recorder := deployable(t)
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "env": {"TOKEN": "zq7zq8", "URL": "db://zq7zq8@x"}}`)
	p.Cube("app", `secrets: ["TOKEN"], schema: z.object({ TOKEN: z.string(), URL: z.string() })`, recorder)
	screen := sitDown(p, "app", "--host", "@local").on("TOKEN", enter+enter).on(agreement, yes).end(0)
	expectHidden(t, map[string]string{"the screen": screen}, "zq")
	expectLog(p, `app @local {"TOKEN": "zq7zq8", "URL": "db://zq7zq8@x"}`)
}

func TestReplayAsksOnlyForWhatItCannotHold(t *testing.T) {
	p, recorder := deployable(t)
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "hosts": ["@local"]}`)
	p.Cube("app", `secrets: ["TOKEN"], schema: z.object({
		OLD: z.string(), TOKEN: z.string().default("changeme"), GAINED: z.string(), QUIET: z.number().default(7) })`, recorder)
	p.Write("session.json", `{"cubes": [{"key": "app", "variables": {"OLD": "kept"}}], "auth": {"method": "ssh"}}`)

	// A bare Enter must not take the secret's default.
	s := sitDown(p, "-l", "session.json", "--yes").on("Which hosts?", enter).on("TOKEN", enter).on("value", "zq7zq8"+enter+"new"+enter)
	expectHidden(t, map[string]string{"the screen": s.end(0)}, "zq", "changeme", "OLD", "QUIET")
	expectLog(p, `app @local {"GAINED": "new", "OLD": "kept", "QUIET": 7, "TOKEN": "zq7zq8"}`)

	expectHidden(t, map[string]string{"the screen": sitDown(p, "-R", "--yes").on("TOKEN", "other"+enter).end(0)}, "GAINED")
	expectLog(p, `app @local {"GAINED": "new", "OLD": "kept", "QUIET": 7, "TOKEN": "other"}`)
	expectShown(t, sitDown(p, "-R", "-D").end(1), "TOKEN")
}

func TestRepeatingAPreviewDeploysNothing(t *testing.T) {
	p, recorder := deployable(t)
	p.Cube("app", `schema: z.object({ PORT: z.number().default(80) })`, recorder+shellScript("touch applied", "_chdir="+asJSON(p.Dir)))
	for _, flag := range []string{"--dry-run", "--print-only", "--check"} {
		repeat(p, sitDown(p, "app", "--host", "@local", flag).on("PORT", "80"+enter).end(0), "")
		if os.Remove(filepath.Join(p.Dir, "applied")) == nil {
			t.Errorf("the command that repeats a run with %s deploys", flag)
		}
	}
}
