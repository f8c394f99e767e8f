package connection

import (
	_ "embed"
	"strings"
)

var (
	//go:embed marks.sh
	markFunctions string
	//go:embed watch.sh
	watchFunctions string
	//go:embed shell.sh
	shellFunctions string
)

// firstFunctions returns what a shell learns with its greeting. shell.sh comes with the first command that needs it.
func (p *Pool) firstFunctions(onKeptMaster bool) string {
	if p.OneCommand && !onKeptMaster {
		return markFunctions + "nopy_watch() { :; }\n"
	}
	return markFunctions + watchFunctions
}

// define spells functions on one line. The shell reads that byte by byte, so their comments are left out.
func define(functions string) string {
	var code strings.Builder
	for line := range strings.Lines(functions) {
		if line = strings.TrimLeft(line, " \n"); !strings.HasPrefix(line, "#") {
			code.WriteString(line)
		}
	}
	return "eval " + quoteOnOneLine(code.String()) + "; "
}
