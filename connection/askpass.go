package connection

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nopy/internal/pausable"
	"nopy/model/secret"
)

// ssh runs nopy itself under this name, through a link next to the socket on which the running nopy answers.
const askpassName = "nopy-askpass"

// prompt is what the askpass program passes on.
type prompt struct {
	Text string
	// Notice is true when ssh wants no answer.
	Notice bool
	// Leader is true when the asking ssh leads its session. The ssh that nopy started does, and a jump host's does not.
	Leader bool
}

// IsAskpass reports whether ssh started this process to ask something.
func IsAskpass() bool { return filepath.Base(os.Args[0]) == askpassName }

// Askpass passes ssh's question to the nopy that started it, prints the answer and returns an exit status.
func Askpass() int {
	socket, err := net.Dial("unix", filepath.Join(filepath.Dir(os.Args[0]), "ask"))
	if err != nil {
		return 1
	}
	defer socket.Close()
	session, _ := unix.Getsid(0)
	asked := prompt{Text: strings.Join(os.Args[1:], " "), Notice: os.Getenv("SSH_ASKPASS_PROMPT") == "none", Leader: session == os.Getppid()}
	var answer []byte
	if json.NewEncoder(socket).Encode(asked) != nil || json.NewDecoder(socket).Decode(&answer) != nil {
		return 1
	}
	fmt.Printf("%s\n", answer)
	return 0
}

func linkAskpass(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return os.Symlink(self, filepath.Join(dir, askpassName))
}

// askpassServer answers one ssh while it logs in.
type askpassServer struct {
	*login
	listener net.Listener
	ended    chan struct{}
	cancel   context.CancelFunc
	// hint is the way out, should the login fail.
	hint string
}

// serveAskpass makes ssh send its prompts to nopy. It calls giveUp when the login cannot go on, since ssh would send an empty answer.
func (l *login) serveAskpass(ctx context.Context, ssh *exec.Cmd, giveUp func(error)) (*askpassServer, error) {
	listener, err := net.Listen("unix", l.file("ask"))
	if err != nil {
		return nil, err
	}
	// Before OpenSSH 8.4 it takes a DISPLAY, and no terminal, to make ssh ask a program.
	ssh.Env = slices.Concat([]string{"DISPLAY="}, ssh.Environ(), []string{"SSH_ASKPASS=" + l.file(askpassName), "SSH_ASKPASS_REQUIRE=force"})
	a := &askpassServer{login: l, listener: listener, ended: make(chan struct{})}
	ctx, a.cancel = context.WithCancel(ctx)
	go func() {
		defer close(a.ended)
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if err := a.serve(ctx, client); err != nil {
				giveUp(err)
				defer client.Close() // only once ssh is gone
			} else {
				client.Close()
			}
		}
	}()
	return a, nil
}

// close returns what to add to the error of a failed login.
func (a *askpassServer) close() (hint string) {
	a.cancel()
	a.listener.Close()
	<-a.ended
	if a.hint == "" {
		return ""
	}
	return "; " + a.hint
}

func (a *askpassServer) serve(ctx context.Context, client net.Conn) error {
	defer pausable.Pause(ctx)()
	var asked prompt
	if err := json.NewDecoder(client).Decode(&asked); err != nil {
		return nil //nolint:nilerr // ssh ends a notice when it likes
	}
	answer, err := a.answer(ctx, asked)
	if err == nil {
		_ = json.NewEncoder(client).Encode([]byte(answer)) // likewise
	}
	return err
}

var (
	asksForPassphrase = regexp.MustCompile(`^Enter passphrase for (?:key )?'?(.*?)'?: *$`)
	asksForPassword   = regexp.MustCompile(`(?i)(^|^\(.*\) |'s )password( for \S+)?: *$`)
)

func (a *askpassServer) answer(ctx context.Context, asked prompt) (string, error) {
	words := strings.TrimRight(asked.Text, ": \n")
	switch key := asksForPassphrase.FindStringSubmatch(asked.Text); {
	case asked.Notice:
		a.pool.Notify(words)
		return "", nil
	case strings.HasPrefix(asked.Text, "The authenticity of host "):
		return "yes", nil
	case key != nil:
		return a.passphrase(ctx, key[1], asked.Leader), nil
	case !asksForPassword.MatchString(asked.Text):
		return a.pool.Ask(ctx, Question{OneTime, words})
	case !asked.Leader:
		return a.pool.Ask(ctx, Question{JumpPassword, words})
	case a.target.Password == "":
		return "", errors.New("could not log in: no key was enough, and the host asks for a password; " +
			strings.TrimPrefix(a.hint+"; ", "; ") + "name a key with --ssh-key, or pass --ask-password or set " + secret.SSHPasswordVariable)
	}
	a.hint = "check the password"
	return a.target.Password, nil
}

// passphrase returns nothing for a key that ssh should pass over: another may do.
func (a *askpassServer) passphrase(ctx context.Context, key string, forTarget bool) string {
	if forTarget && a.target.Password != "" && a.target.KeyFile == "" {
		return ""
	}
	a.hint = "check the passphrase of " + key
	if a.target.Passphrase != "" {
		return a.target.Passphrase
	}
	passphrase, err := a.pool.Ask(ctx, Question{Passphrase, key})
	if err != nil {
		a.hint = err.Error()
	}
	return passphrase
}
