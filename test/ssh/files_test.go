package ssh

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nopy/test/sshd"
)

// onBoth runs a test over SSH and on @local. Its operations keep to the folder in HERE.
func onBoth(t *testing.T, test func(t *testing.T, s *site, deploy []string)) {
	t.Parallel()
	for _, where := range []string{"SSH", "local"} {
		t.Run(where, func(t *testing.T) {
			s := newSite(t, sshd.Options{})
			s.Env = append(s.Env, "HERE="+s.server.Home)
			test(t, s, map[string][]string{"SSH": s.on("a"), "local": {"a", "--json", "--host", "@local"}}[where])
		})
	}
}

func TestOutputIsBytes(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site, deploy []string) {
		must(t, os.WriteFile(s.remote("conf"), []byte("debug=1 # caf\xe9\nkeep\n"), 0o644))
		s.cube("a", `os.chdir(os.environ["HERE"])
files.line("conf", "debug=1", present=False, _env={"LC_ALL": "C"})
server.shell(r"printf '\351\n'; printf '\351\n' >&2; seq 100000; head -c 50000 /dev/urandom >&2")
name = host.get_fact(Command, r"printf 'caf\351'")
print(name)
server.shell(f"touch {name}")`)
		equal(t, "operations", words(s.Run(0, deploy...).Stdout, "results.0.operations.#.status"), "changed changed changed")
		equal(t, "file", read(s.remote("conf")), "keep\n")
		_, err := os.Stat(s.remote("caf\xe9"))
		must(t, err)
	})
}

// The owner does not exist, so each operation fails between its upload and its chmod.
func TestUploadIsNeverReadableMoreWidelyThanItsMode(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site, deploy []string) {
		must(t, os.WriteFile(s.remote("old"), []byte("public"), 0o644))
		s.Write("cubes/a/large", strings.Repeat("secret", 20000))
		s.Write("cubes/a/script.j2", "#!/bin/sh\necho $0 >{{ here }}/script; false\n")
		s.cube("a", `here = os.environ["HERE"]
failing = dict(user="no-such-user", _ignore_errors=True, _sudo=True, _temp_dir=here)
files.put(io.StringIO("secret"), here + "/new", mode="600", **failing)
files.template(io.StringIO("secret"), here + "/old", mode=640, **failing)
files.put("large", here + "/large", mode="u=rw,go=", **failing)
files.put("large", here + "/no/folder", mode="600", create_remote_dir=False, **failing)
server.script_template("script.j2", here=here)`)
		equal(t, "operations", words(s.Run(1, deploy...).Stdout, "results.0.operations.#.status"), "ignored ignored ignored ignored failed")
		var holders []string
		files, _ := filepath.Glob(s.remote("*"))
		for _, file := range files {
			if info, _ := os.Stat(file); strings.Contains(read(file), "secret") {
				holders = append(holders, fmt.Sprintf("%s %o", info.Name(), info.Mode()))
			}
		}
		equal(t, "files with the secret", strings.Join(holders, ", "), "large 600, new 600, old 640")
		if script := strings.TrimSpace(await(t, s.remote("script"))); read(script) != "" {
			t.Errorf("%s was left behind", script)
		}
	})
}

func TestCutLinkLeavesNoCopyAndNoHalfFileUnderSudo(t *testing.T) {
	s := newSite(t, sshd.Options{})
	must(t, os.WriteFile(s.remote("conf"), []byte("old"), 0o600))
	must(t, os.Mkdir(s.remote("tmp"), 0o777))
	s.Write("cubes/a/large", strings.Repeat("secret", 5<<20))
	s.cube("a", fmt.Sprintf(`files.put("large", "conf", mode="600", _sudo=True, _temp_dir=%q)`, s.remote("tmp")))
	arguments, link := s.through(100*time.Millisecond, "a")
	_, finish := s.start(arguments...)
	holders := func() (count int) {
		open, _ := filepath.Glob("/proc/[0-9]*/fd/3")
		for _, descriptor := range open {
			if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, s.remote("tmp")) {
				count++
			}
		}
		return count
	}
	eventually(t, "the upload's start", func() bool { return holders() > 0 })
	link.Cut()
	contains(t, finish(1), "lost the connection")
	eventually(t, "the upload's end", func() bool { return holders() == 0 })
	left, _ := filepath.Glob(s.remote("tmp/*"))
	equal(t, "file and copies", fmt.Sprint(read(s.remote("conf")), left), "old[]")
}

// A stand-in for cat notes the file's mode before the first byte is written.
func TestModeIsSetBeforeTheContentArrives(t *testing.T) {
	s := newSite(t, withAccount("/bin/bash"))
	must(t, os.WriteFile(s.remote(".bashrc"), []byte("PATH=$HOME:$PATH\n"), 0o644))
	s.cube("a", `files.put(io.StringIO("a"), "file", mode="644"); files.put(io.StringIO("b"), "file", mode="400"); files.put(io.StringIO("c"), "new", mode="640")`)
	must(t, os.WriteFile(s.remote("cat"), []byte("#!/bin/sh\nmode=$(find -L /proc/$$/fd/1 -maxdepth 0 -type f -printf '%m ')\n(printf %s \"$mode\" >>~/modes)\nexec /bin/cat\n"), 0o755))
	s.Run(0, s.on("a")...)
	equal(t, "modes", read(s.remote("modes")), "644 600 640 ")
}

// Each command copies every command line on the machine, while sudo and su are waiting for it.
func TestNoPasswordIsOnACommandLine(t *testing.T) {
	const own = "zq9-of-this-test"
	s := newSite(t, sshd.Options{Account: &sshd.Account{Name: "tester", Password: own}})
	s.Env = append(s.Env, "NOPY_SSH_PASSWORD="+own, "NOPY_SUDO_PASSWORD="+own)
	s.cube("a", fmt.Sprintf(`look = "id -un >>/run/home/users; cat /proc/[0-9]*/cmdline >>/run/home/lines 2>/dev/null; env >>/run/home/lines; "
server.shell(look + "touch input")
for become in (dict(_sudo=True), dict(_sudo=True, _use_sudo_login=True), dict(_su_user="tester", _su_password=%[1]q),
               dict(_sudo=True, _su_user="tester", _su_password=%[1]q), dict(_sudo=True, _get_pty=True), dict(_sudo=True, _sudo_user="tester")):
    server.shell(look + "head -n 1 >>/run/home/input", _stdin="only this", **become)`, own))
	s.Run(0, "a", "--host", s.server.Host(0))
	equal(t, "users", read(s.remote("users")), "tester\nroot\nroot\ntester\ntester\nroot\ntester\n")
	equal(t, "input", read(s.remote("input")), strings.Repeat("only this\n", 6))
	if lines := read(s.remote("lines")); strings.Contains(lines, own) || !strings.Contains(lines, "sudo\x00-H") {
		t.Errorf("the password shows, or sudo does not:\n%q", lines)
	}
}

func TestSuPasswordIsOnNoLocalCommandLine(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.Write("bin/su", "#!/bin/sh\ncat >\"$WORK/input\"; cat /proc/[0-9]*/cmdline >\"$WORK/lines\"; true\n")
	must(t, os.Chmod(filepath.Join(s.Dir, "bin/su"), 0o755))
	s.Env = append(s.Env, "PATH="+s.Dir+"/bin:"+os.Getenv("PATH"))
	s.cube("a", `server.shell("true", _su_user="other", _su_password="it's su-zq8")`)
	s.Run(0, "a", "--host", "@local")
	equal(t, "input", s.Read("input"), "it's su-zq8\n")
	if strings.Contains(s.Read("lines"), "su-zq8") {
		t.Error("the password shows")
	}
}
