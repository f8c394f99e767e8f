package connection

import (
	_ "embed"
	"strings"
	"sync"
)

var (
	//go:embed marks.sh
	markFunctions string
	//go:embed watch.sh
	watchFunctions string
	//go:embed shell.sh
	shellFunctions string
	//go:embed sudo.sh
	sudoScript string
)

// sudoGuard returns the quoted words that start sudo.sh. They hold no line break, since under NoShell a csh may read them.
var sudoGuard = sync.OnceValue(func() []string {
	return []string{"sh", "-c", `'eval "$(printf %b "$1")"'`, "sh", escapeBytes([]byte(WithoutComments(sudoScript)))}
})

// firstFunctions returns the functions that a shell gets in the handshake. shell.sh comes with the first command that needs it.
func (p *Pool) firstFunctions(onKeptMaster bool) string {
	if p.OneCommand && !onKeptMaster {
		return markFunctions + "nopy_watch() { :; }\n"
	}
	return markFunctions + watchFunctions
}

// define returns one line that defines the functions.
func define(functions string) string {
	return "eval " + quoteOnOneLine(WithoutComments(functions)) + "; "
}

// WithoutComments drops a script's comments and indentation, since the remote shell reads its input byte by byte.
func WithoutComments(script string) string {
	var code strings.Builder
	for line := range strings.Lines(script) {
		line = strings.TrimLeft(line, " \n")
		if !strings.HasPrefix(line, "#") {
			code.WriteString(line)
		}
	}
	return code.String()
}
