package fleet

import (
	"path/filepath"
	"testing"

	"nopy/test/sshd"
)

// newDatedLogins returns a fleet whose sessions know when they logged in: sshd reads
// ERA from authorized_keys at the login, and newEra changes it there.
func newDatedLogins(t *testing.T) fleet {
	f := newFleet(t, sshd.Options{Config: []string{"PermitUserEnvironment yes"}})
	f.Env = append(f.Env, "KEYS="+filepath.Join(f.server.Home, ".ssh", "authorized_keys"))
	for _, id := range []string{"quiet", "next", "last"} {
		f.cube(id, "", `note("`+id+`", host.get_fact(Command, "echo ${ERA:-old}"))`)
	}
	return f
}

const newEra = `server.shell(commands=["sed -i '1s/^/environment=\"ERA=new\" /' " + os.environ["KEYS"]])`

func TestNoStepRunsOnALoginFromBeforeAChange(t *testing.T) {
	f := newDatedLogins(t)
	f.cube("change", "", newEra)
	f.Run(0, f.everywhere("quiet", "change", "next", "last")...)
	equal(t, "logins", f.Read("log"), "quiet old\nnext new\nlast new\n")
	if f.server.Logins() != 2 {
		t.Errorf("%d logins, want 2", f.server.Logins())
	}
}

func TestLockOutFailsTheStepThatCausedIt(t *testing.T) {
	f := newDatedLogins(t)
	f.cube("lock", "", `files.file(path=os.environ["KEYS"], present=False)`)
	result := f.Run(1, f.everywhere("quiet", "lock", "--json")...)
	equal(t, "statuses", statuses(result.Stdout), "unchanged failed")
	contains(t, words(result.Stdout, "results.#.reason"), "a new login to 127.0.0.1 fails")
	contains(t, words(result.Stdout, "results.#.reason"), "Permission denied")
}

func TestFailedStepMayHaveChangedTheLogin(t *testing.T) {
	f := newDatedLogins(t)
	f.cube("fail", "", newEra+`; server.shell(commands=["false"])`)
	f.Run(1, f.everywhere("quiet", "fail", "next", "-c")...)
	equal(t, "logins", f.Read("log"), "quiet old\nnext new\n")
}
