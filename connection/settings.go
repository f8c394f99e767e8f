package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// settings are what `ssh -G` says will apply to a host, by lower-case keyword.
type settings map[string][]string

func parseSettings(text string) settings {
	s := settings{}
	for line := range strings.Lines(text) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\n"), " ")
		s[keyword] = append(s[keyword], value)
	}
	return s
}

// ownSettings asks ssh. It also returns the config files that ssh has read.
func (l *login) ownSettings(ctx context.Context) (_ settings, files []string, _ error) {
	var listed, said strings.Builder
	query := l.ssh("-G", "-T", "-v", "--", l.target.Name)
	query.Stdout, query.Stderr, query.WaitDelay = &listed, &said, time.Second
	if err := query.Start(); err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-query.Process.Pid, syscall.SIGKILL) })() // a Match may run anything
	if err := query.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, nil, orCause(ctx, fmt.Errorf("ssh refuses its settings: %s", cmp.Or(oneLine(debugLine().ReplaceAllString(said.String(), "")), err.Error())))
	}
	for line := range strings.Lines(said.String()) {
		if file, found := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "debug1: Reading configuration data "); found {
			files = append(files, file)
		}
	}
	return parseSettings(listed.String()), files, nil
}

var debugLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(debug\d:|OpenSSH_).*`) })

// settings shares one answer among the hosts of a single command, where the config cannot give them different ones.
// A longer run asks each time, since one of its steps may write the config.
func (l *login) settings(ctx context.Context) (s settings, err error) {
	var files []string
	if l.pool.OneCommand {
		alike := l.target
		alike.Name, alike.User, alike.Port = "", "", 0
		shared, _ := l.pool.sharedSettings.LoadOrStore(alike, sync.OnceValue(func() settings {
			if s, files, err = l.ownSettings(ctx); err != nil || slices.ContainsFunc(files, l.mayTellHostsApart) {
				return nil
			}
			return s
		}))
		if common := shared.(func() settings)(); common != nil {
			return common, nil
		}
	}
	if s == nil && err == nil {
		s, _, err = l.ownSettings(ctx)
	}
	return s, err
}

func (s settings) get(keyword string) string { return strings.Join(s[keyword], " ") }

func (s settings) number(keyword string) int {
	number, _ := strconv.Atoi(s.get(keyword)) // "none" is zero
	return number
}

// sessionOptions undo what a config may ask for the sake of a person at a terminal. An older ssh lacks some.
var sessionOptions = [][2]string{
	{"remotecommand", "none"}, {"sessiontype", "default"}, {"stdinnull", "no"}, {"forkafterauthentication", "no"},
	{"permitlocalcommand", "no"}, {"clearallforwardings", "yes"}, {"forwardx11", "no"}, {"controlpersist", "no"},
	{"loglevel", "INFO"},
	// Each password is asked once, so another try would only send it again.
	{"numberofpasswordprompts", "1"},
	// Rewriting known_hosts would lose the keys that other logins add meanwhile.
	{"updatehostkeys", "no"},
}

// A link that is silent for one interval more than these counts is dead.
const aliveSeconds, aliveCount = 10, 3

// overrides returns the options that make a login fit for commands, and that bound its waits.
func (s settings) overrides() (options []string) {
	for _, option := range sessionOptions {
		options = append(options, when(s[option[0]] != nil, "-o", option[0]+"="+option[1])...)
	}
	interval, count := s.number("serveraliveinterval"), s.number("serveralivecountmax")
	quickEnough := interval*count > 0 && interval*(count+1) <= aliveSeconds*(aliveCount+1)
	// Behind a proxy, ConnectTimeout would run on while somebody types the jump host's password.
	direct := s["proxyjump"] == nil && s["proxycommand"] == nil
	return slices.Concat(options,
		when(!quickEnough, "-o", "ServerAliveInterval="+strconv.Itoa(aliveSeconds), "-o", "ServerAliveCountMax="+strconv.Itoa(aliveCount)),
		when(direct && s.get("connecttimeout") == "none", "-o", "ConnectTimeout=10"))
}

// masterIsOpen reports whether the user has a master connection that ssh would use.
func (s settings) masterIsOpen() bool {
	info, err := os.Stat(s.get("controlpath"))
	return err == nil && info.Mode().Type() == fs.ModeSocket && !slices.Contains([]string{"true", "ask"}, s.get("controlmaster"))
}

// usedKeyword matches a line that sets something which nopy reads from the settings, or includes a file that depends on the host.
var usedKeyword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[^#\n]*(serveralive|connecttimeout|proxy|control|userknownhostsfile|identityfile|certificatefile|remotecommand|batchmode|include.*%)`)
})

func (l *login) mayTellHostsApart(configFile string) bool {
	text, err := os.ReadFile(configFile)
	return configFile != l.file("config") && (err != nil || usedKeyword().Match(text))
}
