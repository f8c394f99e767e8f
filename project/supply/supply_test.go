package supply

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nopy/model/secret"
	"nopy/project/config"
)

// fromScript reads the secret that a shell script prints. Showing a message makes the file "seen".
func fromScript(t *testing.T, script string) (value, shown string, err error) {
	t.Helper()
	dir := t.TempDir()
	sources := map[string]config.Source{"KEY": {Command: []string{"sh", "-c", script}, Dir: dir, Place: "config:1"}}
	supply := New([]string{"PATH=" + os.Getenv("PATH"), "NOPY_SECRET_OTHER=known-secret"}, sources, secret.NewMasker()).Saying(func(message string) {
		shown += message + "\n"
		if err := os.WriteFile(filepath.Join(dir, "seen"), nil, 0o600); err != nil {
			t.Error(err)
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	read, err := supply.FromSource(ctx, "KEY")
	return read.Plain(), shown, err
}

func TestCommandMessagesAreShown(t *testing.T) {
	const untilSeen = "; until [ -e seen ]; do sleep 0.05; done; "
	for name, test := range map[string]struct{ script, want string }{
		"while it waits":         {"printf 'touch your key: ' >&2" + untilSeen + "echo s3cret", "touch your key:\n"},
		"when it ends":           {"echo s3cret; echo 'expires soon' >&2", "expires soon\n"},
		"with its secret":        {"echo s3cret; echo 'sent s3cret' >&2", "sent ********\n"},
		"with a secret in parts": {"printf 'with known-' >&2" + untilSeen + "echo secret >&2; echo s3cret", "with\n********\n"},
		"none":                   {"echo s3cret", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if value, shown, err := fromScript(t, test.script); value != "s3cret" || shown != test.want || err != nil {
				t.Errorf("read %q and showed %q, want %q; error: %v", value, shown, test.want, err)
			}
		})
	}
}

func TestEndlessMessagesAreCut(t *testing.T) {
	value, shown, err := fromScript(t, "yes | head -c 5000000 >&2; echo s3cret")
	if value != "s3cret" || err != nil || len(shown) < messageLimit/2 || len(shown) > messageLimit+100 {
		t.Errorf("read %q and showed %d bytes; error: %v", value, len(shown), err)
	}
}

func TestFailingCommands(t *testing.T) {
	for script, want := range map[string]string{
		"echo s3cret; echo 'revoked: s3cret' >&2; exit 3": "sh failed: exit status 3\nrevoked: ********\n",
		"true":            "it is empty",
		`printf '\351'`:   "it is not UTF-8",
		"exec yes s3cret": "more than the limit of 4 MiB",
	} {
		_, shown, err := fromScript(t, script)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "config:1: cannot read the secret KEY") || shown != "" {
			t.Errorf("%s: showed %q and gave %v, want %q", script, shown, err, want)
		}
	}
}

func TestAFileOfOneLineGivesThatLine(t *testing.T) {
	for content, want := range map[string]string{
		"s3cret": "s3cret", "s3cret\n\n\n": "s3cret", "s3cret\r\n\r\n": "s3cret", "s3cret\n \t\n ": "s3cret",
		"s3cret \n\n": "s3cret ", "s3cret\t": "s3cret\t", "first\nsecond \n": "first\nsecond ", "first\nsecond\n\n": "first\nsecond\n",
	} {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		shown, masker := "", secret.NewMasker()
		supply := New(nil, map[string]config.Source{"KEY": {File: path}}, masker).Saying(func(message string) { shown += message })
		supply.HideFiles(nil, nil)
		if masked := masker.Text(want); masked != secret.Mask {
			t.Errorf("%q is not masked before it is read: %q", content, masked)
		}
		value, err := supply.FromSource(t.Context(), "KEY")
		endsInSpace := strings.HasPrefix(want, "s3cret") && want != "s3cret"
		if value.Plain() != want || err != nil || strings.Contains(shown, path+": the line ends in a space") != endsInSpace {
			t.Errorf("%q gives %q and shows %q, want %q; error: %v", content, value.Plain(), shown, want, err)
		}
	}
}
