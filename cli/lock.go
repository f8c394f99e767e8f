package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	"nopy/connection"
	"nopy/project/config"
)

// lockTokensVariable tells a nopy that a step starts which locks are its own.
const lockTokensVariable = "NOPY_LOCK_TOKENS"

// who returns the person who runs nopy, with the machine.
func who() string {
	name := os.Getenv("USER")
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname() // without one, the user's name stands alone
	return strings.TrimSuffix(cmp.Or(os.Getenv("SUDO_USER"), name)+"@"+machine, "@")
}

func (a *app) lockTokens() []string {
	return append(strings.Fields(os.Getenv(lockTokensVariable)), a.lockToken())
}

func (a *app) lockEnvironment(conf *config.Config) map[string]string {
	if conf.Lock == "" {
		return nil
	}
	return map[string]string{lockTokensVariable: strings.Join(a.lockTokens(), " ")}
}

// lock returns nil if the config names none.
func (a *app) lock(conf *config.Config) *connection.Lock {
	if conf.Lock == "" {
		return nil
	}
	return &connection.Lock{Name: conf.Lock, Tokens: a.lockTokens(), Holder: func() string {
		return fmt.Sprintf("%s (process %d) since %s", who(), os.Getpid(), time.Now().UTC().Format("2006-01-02 15:04:05 UTC"))
	}}
}
