package fleet

import (
	"path/filepath"
	"syscall"
	"testing"

	"nopy/test/sshd"
)

// newDatedLogins returns a fleet whose sessions know when they logged in: sshd reads
// ERA from authorized_keys at the login, and new_era() changes it there.
func newDatedLogins(t *testing.T) fleet {
	f := newFleet(t, sshd.Options{Config: []string{"PermitUserEnvironment yes"}})
	f.Env = append(f.Env, "SSHD_LOG="+f.server.LogFile, "KEYS="+filepath.Join(f.server.Home, ".ssh", "authorized_keys"))
	for _, id := range []string{"quiet", "next", "last"} {
		f.cube(id, "", `note("`+id+`", host.get_fact(Command, "echo ${ERA:-old}"))`)
	}
	return f
}

// afterEarlyLogin holds the second step until the third has logged in ahead, or would have given that up.
const afterEarlyLogin = `
patience = time.time() + 5
while open(os.environ["SSHD_LOG"]).read().count("Accepted ") < 3 and time.time() < patience:
    time.sleep(0.01)
def new_era():
    server.shell(commands=["sed -i '1s/^/environment=\"ERA=new\" /' " + os.environ["KEYS"]])
`

func TestNoStepRunsOnALoginFromBeforeAChange(t *testing.T) {
	f := newDatedLogins(t)
	f.cube("change", "", afterEarlyLogin+"new_era()")
	f.Run(0, f.everywhere("quiet", "change", "next", "last")...)
	equal(t, "logins", f.Read("log"), "quiet old\nnext new\nlast new\n")
}

func TestLockOutShowsAtTheNextStep(t *testing.T) {
	f := newDatedLogins(t)
	f.cube("lock", "", afterEarlyLogin+`files.file(path=os.environ["KEYS"], present=False)`)
	result := f.Run(1, f.everywhere("quiet", "lock", "next", "--json")...)
	equal(t, "statuses", statuses(result.Stdout), "unchanged changed failed")
}

func TestStepLoggedInAheadNeverRunsAfterAFailure(t *testing.T) {
	f := newDatedLogins(t)
	f.cube("fail", "", afterEarlyLogin+`server.shell(commands=["false"])`)
	result := f.Run(1, f.everywhere("quiet", "fail", "next", "--json")...)
	equal(t, "statuses", statuses(result.Stdout), "unchanged failed skipped")
	equal(t, "steps", f.Read("log"), "quiet old\n")
}

func TestFailedStepMayHaveChangedTheLogin(t *testing.T) {
	f := newDatedLogins(t)
	f.cube("fail", "", afterEarlyLogin+`new_era(); server.shell(commands=["false"])`)
	f.Run(1, f.everywhere("quiet", "fail", "next", "-c")...)
	equal(t, "logins", f.Read("log"), "quiet old\nnext new\n")
}

func TestStepLoggedInAheadNeverRunsAfterASignal(t *testing.T) {
	f := newDatedLogins(t)
	f.cube("hang", "", afterEarlyLogin+`note("hanging"); wait_for("never")`)
	command := f.start(f.everywhere("quiet", "hang", "next", "--json")...)
	f.await("log", "hanging", 1)
	_ = command.Process.Signal(syscall.SIGINT)
	_ = command.Wait()
	equal(t, "statuses", statuses(f.Read("stdout")), "unchanged interrupted skipped")
	equal(t, "steps", f.Read("log"), "quiet old\nhanging\n")
}
