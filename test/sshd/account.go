package sshd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Account is a user who exists only in the server's private mount namespace.
// The password opens both ssh and sudo, and sudo asks for it every time.
// Outside /run and the account files, that sudo is root on this machine.
type Account struct {
	Name, Password string
	// Shell is /bin/sh by default.
	Shell string
	// Sudo is a program that the account finds in the place of this machine's sudo.
	Sudo string
	// Sudoers holds further lines, and PAM the whole of /etc/pam.d/sudo.
	Sudoers, PAM string
}

const (
	accountID = 54321
	// The account could not reach its home through the caller's private folders.
	accountHome = "/run/home"
)

const enterNamespace = `set -e
dir=$1
shift
for file in passwd shadow group sudoers; do mount -n --bind "$dir/$file" "/etc/$file"; done
mount -n -t tmpfs -o mode=755 tmpfs /run
mkdir -m 755 /run/sshd ` + accountHome + `
mount -n --bind "$dir/home" ` + accountHome + `
[ ! -e "$dir/pam" ] || mount -n --bind "$dir/pam" /etc/pam.d/sudo
[ ! -e "$dir/sudo" ] || { install -m 4755 "$dir/sudo" /run/other-sudo; mount -n --bind /run/other-sudo "$(command -v sudo)"; }
exec "$@"`

// useAccount writes the account's files and returns the command that puts a program among them.
func (s *Server) useAccount(account Account) ([]string, error) {
	if err := need("unshare", "openssl", "sudo"); err != nil {
		return nil, err
	}
	if out, err := exec.Command("unshare", "--mount", "true").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: an account needs root and a mount namespace: %s", ErrUnavailable, out)
	}
	hasher := exec.Command("openssl", "passwd", "-6", "-stdin")
	hasher.Stdin = strings.NewReader(account.Password + "\n")
	hash, err := hasher.Output()
	if err != nil {
		return nil, fmt.Errorf("openssl passwd: %w", err)
	}
	s.User, s.RemoteHome = account.Name, accountHome
	files := map[string]string{
		"passwd": fmt.Sprintf("root:x:0:0::%[3]s:/bin/sh\nsshd:x:65534:65534::/run/sshd:/bin/false\n%[1]s:x:%[2]d:%[2]d::%[3]s:%[4]s\n",
			s.User, accountID, accountHome, cmp.Or(account.Shell, "/bin/sh")),
		"group":   fmt.Sprintf("root:x:0:\n%s:x:%d:\n", s.User, accountID),
		"shadow":  fmt.Sprintf("root:*:1::::::\n%s:%s:1::::::\n", s.User, strings.TrimSpace(string(hash))),
		"sudoers": fmt.Sprintf("Defaults !fqdn, !lecture, timestamp_timeout=0\nroot, %s ALL=(ALL:ALL) ALL\n%s\n", s.User, account.Sudoers),
	}
	if account.PAM != "" {
		files["pam"] = account.PAM
	}
	if account.Sudo == "" {
		files["sudoers"] += "Defaults !syslog\n" // sudo-rs does not know it
	} else if err := os.Symlink(account.Sudo, filepath.Join(s.dir, "sudo")); err != nil {
		return nil, err
	}
	modes := map[string]fs.FileMode{"passwd": 0o644, "group": 0o644, "shadow": 0o600, "sudoers": 0o440, "pam": 0o644}
	for name, content := range files {
		file := filepath.Join(s.dir, name)
		if err := errors.Join(os.WriteFile(file, []byte(content), 0o600), os.Chmod(file, modes[name])); err != nil {
			return nil, err
		}
	}
	err = filepath.WalkDir(s.Home, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, accountID, accountID))
	})
	return []string{"unshare", "--mount", "--propagation", "private", "sh", "-c", enterNamespace, "sh", s.dir}, err
}
