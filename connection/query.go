package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// settings runs `ssh -G`. For a single command the hosts share one answer, unless the config may give them different ones.
// A longer run asks each time, since one of its steps may write the config.
func (l *login) settings(ctx context.Context) (s settings, err error) {
	if l.pool.OneCommand {
		var files []string
		alike := l.target
		alike.Name, alike.User, alike.Port = "", "", 0
		shared, _ := l.pool.sharedSettings.LoadOrStore(alike, sync.OnceValue(func() settings {
			s, files, err = l.ownSettings(ctx)
			// A control socket leads to one host only, and a wrapper around ssh may name one.
			if err != nil || s["controlpath"] != nil || slices.ContainsFunc(files, l.mayDifferByHost) {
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

// usedKeyword matches a line that sets something which nopy reads from the settings, or includes a file that depends on the host.
var usedKeyword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[^#\n]*(serveralive|connecttimeout|proxy|control|userknownhostsfile|identityfile|certificatefile|remotecommand|batchmode|include.*%)`)
})

func (l *login) mayDifferByHost(configFile string) bool {
	text, err := os.ReadFile(configFile)
	return configFile != l.file("config") && (err != nil || usedKeyword().Match(text))
}
