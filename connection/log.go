package connection

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// logLevel is the lowest at which every ssh from 8.2 to 10 tells how far a login came.
// Below it, a connection that is dropped at once reads like one that the host closes on a refused account.
const logLevel = "DEBUG1"

// sshLog is what ssh has logged. Its entries end in CR LF, and may have several lines.
type sshLog string

func (l *login) log() sshLog {
	text, _ := os.ReadFile(l.file("log")) // ssh may not have come so far
	return sshLog(text)
}

var progressEntry = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(debug\d: |Authenticated to |Transferred: |Bytes per second: |\*\* )`)
})

// messages leaves out the entries that only tell of progress, and the warning of ssh 10 about an older key exchange.
func (log sshLog) messages() string {
	return strings.Join(slices.DeleteFunc(strings.Split(string(log), "\r\n"), progressEntry().MatchString), "\n")
}

var connectionFailure = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(ssh: (connect to host|Could not resolve)|kex_exchange_identification|Disconnected from |` +
		`Connection (closed|reset|timed out|to .* timed out)|.*Connection to .*: (Broken pipe|Connection|Network|No route))`)
})

var jumpHostRefusal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`Permission denied \(|Too many authentication failures|Host key verification failed`)
})

// wasUnreachable reports whether the connection failed before the key exchange was over, so that nobody has refused the login.
// stderr has the words of a jump host's ssh.
func (log sshLog) wasUnreachable(stderr string) bool {
	exchangedKeys := strings.Contains(string(log), "debug1: SSH2_MSG_NEWKEYS received")
	return !exchangedKeys && connectionFailure().MatchString(log.messages()) && !jumpHostRefusal().MatchString(stderr)
}

var newKey = regexp.MustCompile(`Permanently added '(.+?)'`)

// oneLine joins what ssh said, less its frames and notes.
func oneLine(said string) string {
	var lines []string
	for line := range strings.Lines(said) {
		line = strings.Trim(line, "@ \t\r\n")
		if line != "" && !newKey.MatchString(line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}
