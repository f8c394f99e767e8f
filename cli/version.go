package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

// A release sets these through the linker. Any other build takes them from what Go recorded.
var version, commit string

type versionFlag bool

// BeforeReset answers --version before the rest of the command line is judged.
func (versionFlag) BeforeReset(parser *kong.Kong) error {
	fmt.Fprintln(parser.Stdout, "nopy "+versionText())
	parser.Exit(0)
	return nil
}

func versionText() string {
	var builtVersion, builtCommit string
	if info, known := debug.ReadBuildInfo(); known {
		if info.Main.Version != "(devel)" {
			builtVersion = info.Main.Version
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				builtCommit = setting.Value
			}
		}
	}
	return fmt.Sprintf("%s (commit %.12s)", cmp.Or(version, builtVersion, "0.0.0-dev"), cmp.Or(commit, builtCommit, "unknown"))
}
