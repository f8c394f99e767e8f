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

	"nopy/internal/patience"
	"nopy/model/secret"
)

// ssh runs nopy itself under this name, through a link next to the socket on which the running nopy answers.
const askpassName = "nopy-askpass"

// prompt is what the askpass program passes on.
type prompt struct {
	Text string
	// Notice is true when ssh wants no answer.
	Notice bool
	// Leader is true when the asker leads its session: the ssh that nopy started does, and a jump host's does not.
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

// questions answers one ssh while it logs in.
type questions struct {
	*login
	listener net.Listener
	ended    chan struct{}
	cancel   context.CancelFunc
	// hint is the way out, should the login fail.
	hint string
}

// takeQuestions makes a process ask nopy. It calls giveUp when the login cannot go on, since ssh would send an empty answer.
func (l *login) takeQuestions(ctx context.Context, ssh *exec.Cmd, giveUp func(error)) (*questions, error) {
	listener, err := net.Listen("unix", l.file("ask"))
	if err != nil {
		return nil, err
	}
	// Before OpenSSH 8.4 it takes a DISPLAY, and no terminal, to make ssh ask a program.
	ssh.Env = slices.Concat([]string{"DISPLAY="}, ssh.Environ(), []string{"SSH_ASKPASS=" + l.file(askpassName), "SSH_ASKPASS_REQUIRE=force"})
	q := &questions{login: l, listener: listener, ended: make(chan struct{})}
	ctx, q.cancel = context.WithCancel(ctx)
	go func() {
		defer close(q.ended)
		for {
			asker, err := listener.Accept()
			if err != nil {
				return
			}
			if err := q.serve(ctx, asker); err != nil {
				giveUp(err)
				defer asker.Close() // only once ssh is gone
			} else {
				asker.Close()
			}
		}
	}()
	return q, nil
}

// close returns what to add to the error of a failed login.
func (q *questions) close() (hint string) {
	q.cancel()
	q.listener.Close()
	<-q.ended
	if q.hint == "" {
		return ""
	}
	return "; " + q.hint
}

func (q *questions) serve(ctx context.Context, asker net.Conn) error {
	defer patience.Pause(ctx)()
	var asked prompt
	if err := json.NewDecoder(asker).Decode(&asked); err != nil {
		return nil //nolint:nilerr // ssh ends a notice when it likes
	}
	answer, err := q.answer(ctx, asked)
	if err == nil {
		_ = json.NewEncoder(asker).Encode([]byte(answer)) // likewise
	}
	return err
}

var (
	asksForPassphrase = regexp.MustCompile(`^Enter passphrase for (?:key )?'?(.*?)'?: *$`)
	asksForPassword   = regexp.MustCompile(`(?i)(^|^\(.*\) |'s )password( for \S+)?: *$`)
)

func (q *questions) answer(ctx context.Context, asked prompt) (string, error) {
	words := strings.TrimRight(asked.Text, ": \n")
	switch key := asksForPassphrase.FindStringSubmatch(asked.Text); {
	case asked.Notice:
		q.pool.Say(words)
		return "", nil
	case strings.HasPrefix(asked.Text, "The authenticity of host "):
		return "yes", nil
	case key != nil:
		return q.passphrase(ctx, key[1], asked.Leader), nil
	case !asksForPassword.MatchString(asked.Text):
		return q.pool.Ask(ctx, Question{OneTime, words})
	case !asked.Leader:
		return q.pool.Ask(ctx, Question{JumpPassword, words})
	case q.target.Password == "":
		return "", errors.New("could not log in: no key was enough, and the host asks for a password; " +
			strings.TrimPrefix(q.hint+"; ", "; ") + "name a key with --ssh-key, or pass --ask-password or set " + secret.SSHPasswordVariable)
	}
	q.hint = "check the password"
	return q.target.Password, nil
}

// passphrase returns nothing for a key that ssh should pass over: another may do.
func (q *questions) passphrase(ctx context.Context, key string, forTarget bool) string {
	if forTarget && q.target.Password != "" && q.target.KeyFile == "" {
		return ""
	}
	q.hint = "check the passphrase of " + key
	if q.target.Passphrase != "" {
		return q.target.Passphrase
	}
	passphrase, err := q.pool.Ask(ctx, Question{Passphrase, key})
	if err != nil {
		q.hint = err.Error()
	}
	return passphrase
}
