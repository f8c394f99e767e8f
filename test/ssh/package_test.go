package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"nopy/connection"
	"nopy/model/host"
)

// cancelOnWrite cancels once a command has printed something.
type cancelOnWrite struct {
	strings.Builder
	cancel func()
}

func (w *cancelOnWrite) Write(text []byte) (int, error) {
	defer w.cancel()
	return w.Builder.Write(text)
}

func TestConnectionsWorkAlike(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"SSH", "local"} {
		t.Run(where, func(t *testing.T) {
			s, ctx, asked := newSite(t, withAccount("")), t.Context(), 0
			s.dotSSH("known_hosts", s.server.KnownHosts(s.server.Port))
			pool := &connection.Pool{Dir: s.server.Home, Env: s.Env, Ask: func(context.Context, connection.Question) (string, error) {
				asked++
				return password, nil
			}}
			defer pool.Close()
			owner, err := host.Parse(s.server.Host(0))
			must(t, err)
			c, sudo := pool.Local(owner), connection.Become{}
			if where == "SSH" {
				c, sudo = pool.SSH(owner, connection.TargetOf(owner, host.Auth{KeyFile: s.server.KeyFile}, "")), connection.Become{Sudo: true}
			}

			const value = "zq6 it's\n\"$x\" \\ \xe9\n"
			var stdout, stderr strings.Builder
			status, err := c.Run(ctx, connection.Command{
				Script: `printf %s "$VALUE"; cat; cat /proc/[0-9]*/cmdline 2>/dev/null | grep -c 'zq[6]' >&2; exit 7`,
				Env:    map[string]string{"VALUE": value}, Stdin: strings.NewReader("\x00input"), Stdout: &stdout, Stderr: &stderr, As: sudo,
			})
			equal(t, "result", fmt.Sprint(status, err, stdout.String(), stderr.String()), fmt.Sprint(7, nil, value+"\x00input", "0\n"))

			content, got := bytes.Repeat([]byte("\x00\x1e\xff\n"), 100_000), &bytes.Buffer{}
			upload := connection.Upload{Path: "a file", Content: bytes.NewReader(content), Narrow: "u=rw,g=r,o="}
			download := connection.Download("a file", sudo)
			download.Stdout = got
			transfers, err := c.RunAll(ctx, []connection.Command{upload.Command(sudo), download})
			equal(t, "upload and download", fmt.Sprint(transfers, err), "[0 0] <nil>")
			info, err := os.Stat(s.remote("a file"))
			must(t, err)
			equal(t, "mode, sameness, questions", fmt.Sprint(info.Mode(), bytes.Equal(got.Bytes(), content), asked == 1), fmt.Sprint("-rw-r----- true ", sudo.Sudo))

			stopped, cancel := context.WithCancel(ctx)
			pid := &cancelOnWrite{cancel: cancel}
			if _, err = c.Run(stopped, connection.Command{Script: "echo $$; exec sleep 300", Stdout: pid, As: sudo}); !errors.Is(err, context.Canceled) || running(strings.TrimSpace(pid.String())) {
				t.Errorf("%v, and process %s should have ended", err, pid)
			}
			statuses, err := c.RunAll(ctx, []connection.Command{{Script: "true"}, {Script: "exit 2"}, {Script: "true"}})
			equal(t, "after that", fmt.Sprint(statuses, err), "[0 2] <nil>")
		})
	}
}
