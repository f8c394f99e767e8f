package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"nopy/internal/pausable"
)

// loginTime bounds a login, unless a long ConnectTimeout asks for more.
const loginTime = 45 * time.Second

// login is the transport through ssh. Its shells share a master connection: the user's, or else its own first shell.
type login struct {
	pool   *Pool
	target Target
	// dir is private, and holds the control socket, ssh's log and the askpass program.
	dir     string
	options []string
	master  master
	// shared is true when the login goes through that master.
	shared  bool
	timeout time.Duration
}

// Program returns the path of the ssh that logins use.
func Program() (string, error) {
	path, err := exec.LookPath("ssh")
	if err != nil {
		return "", errors.New("no ssh on PATH, and nopy reaches hosts through it; install the OpenSSH client (openssh-client)")
	}
	return path, nil
}

func (p *Pool) logIn(ctx context.Context, target Target) (_ transport, _ *shell, err error) {
	if _, err := Program(); err != nil {
		return nil, nil, err
	}
	if _, err := os.Stat(target.KeyFile); target.KeyFile != "" && err != nil {
		return nil, nil, fmt.Errorf("cannot read the SSH key: %w; name the right file in ssh_key", err)
	}
	l := &login{pool: p, target: target}
	if l.dir, err = socketDir(); err != nil {
		return nil, nil, fmt.Errorf("cannot make a folder for ssh's socket: %w; set TMPDIR to one that you can write to", err)
	}
	var first *shell
	if err = l.configure(ctx); err == nil {
		first, err = l.start(ctx, false, l.firstOptions())
	}
	if l.shared && errors.Is(err, errSilent) { // its link may be dead, as after this machine has slept
		l.retire()
	}
	if err != nil {
		l.close()
		return nil, nil, err
	}
	if l.shared {
		go l.watchLink(first)
	}
	return l, first, nil
}

// socketDir leaves room for ssh's names within the hundred bytes that a socket's path may have.
func socketDir() (string, error) {
	if parent := os.TempDir(); len(parent) < 56 && filepath.IsAbs(parent) && !strings.ContainsAny(parent, "$%") {
		if dir, err := os.MkdirTemp(parent, "nopy-"); err == nil {
			return dir, nil
		}
	}
	return os.MkdirTemp("/tmp", "nopy-")
}

func (l *login) file(name string) string { return filepath.Join(l.dir, name) }

// configure settles ssh's options. ssh itself says what its configuration comes to.
func (l *login) configure(ctx context.Context) error {
	home, config := findOtherHome(l.pool.Env), l.target.ConfigFile
	if _, err := os.Stat(config); config != "" && err != nil {
		return fmt.Errorf("cannot read the SSH config: %w; name the right file in ssh_config_file", err)
	}
	if home != nil {
		config = l.file("config")
		if err := home.writeConfig(config, l.target); err != nil {
			return err
		}
	}
	l.options = append(when(config != "", "-F", config), l.target.options()...)
	s, err := l.settings(ctx)
	if err != nil {
		return err
	}
	l.options = append(l.options, s.overrides()...)
	if home != nil {
		l.options = append(l.options, home.options(s)...)
		ensureFinalNewline(home.file("known_hosts"))
	}
	for _, file := range append(strings.Fields(s.get("userknownhostsfile")), l.target.KnownHostsFile) {
		ensureFinalNewline(file)
	}
	l.master = s.master()
	l.shared = (l.master.isKept() || l.master.isOpen()) && l.pool.claim(l.master)
	socket := l.file("s")
	if l.shared {
		socket = l.master.socket
	}
	l.options = append(l.options, "-o", "ControlPath="+configPath(socket))
	l.timeout = max(loginTime, 2*time.Duration(s.number("connecttimeout"))*time.Second)
	return linkAskpass(l.dir)
}

// ensureFinalNewline ends the last line of a known_hosts file. OpenSSH 9.2 would append a key to that line, and so lose both.
func ensureFinalNewline(path string) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer file.Close()
	last := []byte{'\n'}
	if end, err := file.Seek(-1, io.SeekEnd); err == nil {
		_, _ = file.Read(last)
		if last[0] != '\n' {
			_, _ = file.WriteAt([]byte{'\n'}, end+1) // a second login at the same time writes the same byte
		}
	}
}

var localeVariable = regexp.MustCompile(`^(LANG|LANGUAGE|LC_\w+)=`)

func (l *login) ssh(arguments ...string) *exec.Cmd {
	command := l.pool.command("ssh", slices.Concat(l.options, arguments)...)
	// Most systems have ssh pass the locale on, and then what a command prints would depend on who deploys.
	command.Env = slices.DeleteFunc(command.Environ(), localeVariable.MatchString)
	return command
}

// open shares the login. Where the server allows no further session, ssh logs in once more by itself.
func (l *login) open(ctx context.Context, terminal bool) (*shell, error) {
	return l.start(ctx, terminal, sharingOptions)
}

var errSilent = errors.New("no shell answered")

func (l *login) start(ctx context.Context, terminal bool, masterOptions []string) (*shell, error) {
	ctx, cancel := pausable.WithTimeout(ctx, l.timeout, fmt.Errorf("%w: %w within %s", ErrUnreachable, errSilent, l.timeout))
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	_ = os.Truncate(l.file("log"), 0) // there may be none
	process := l.ssh(slices.Concat(when(terminal, "-tt"), when(!terminal, "-T"), masterOptions,
		[]string{"-e", "none", "-o", "LogLevel=" + logLevel, "-E", l.file("log"), "--", l.target.Name, remoteCommand})...)
	askpass, err := l.serveAskpass(ctx, process, giveUp)
	if err != nil {
		return nil, err
	}
	s, err := l.pool.startShell(ctx, process, terminal, l.onKeptMaster())
	hint := askpass.close()
	if s == nil || err != nil && ctx.Err() != nil {
		return nil, err
	}
	log := l.log()
	said := s.prelude.String() + "\n" + log.messages()
	switch {
	case err == nil:
		for _, added := range newKey.FindAllStringSubmatch(said, -1) {
			l.pool.Notify("Added the host key of " + added[1] + " to known_hosts")
		}
		return s, nil
	case log.wasUnreachable(s.prelude.String()):
		return nil, fmt.Errorf("%w: %s", ErrUnreachable, oneLine(said))
	}
	return nil, fmt.Errorf("could not log in: %s%s", cmp.Or(oneLine(said), "the host closed the session, or has no sh"), hint)
}

func (l *login) remoteShell() []string {
	return slices.Concat([]string{"ssh"}, l.options, sharingOptions, []string{"-T", "-o", "LogLevel=INFO"})
}

func (l *login) explain(err error) error {
	if !errors.Is(err, ErrLost) {
		return err
	}
	return fmt.Errorf("%w to %s: %s", err, l.target.Name, cmp.Or(oneLine(l.log().messages()), "the session ended"))
}

func (l *login) close() {
	if l.master.isKept() && !l.pool.claim(l.master) { // it would lead the next run astray
		l.stopMaster()
	}
	os.RemoveAll(l.dir)
}
