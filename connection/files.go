package connection

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Upload writes a file in place, so that its owner and links stay.
type Upload struct {
	Path    string
	Content Content `json:"-"`
	// Narrow is a mode for chmod that is applied before the first byte is written.
	Narrow string
	// TempDir is where a large upload waits, unnamed, when another user is to write it: by default $TMPDIR or /tmp.
	TempDir string
}

// Command returns the command that writes the file. Under sudo a system's own files are at
// stake, so there the file is touched only once all of its content has arrived.
func (u Upload) Command(as Become) Command {
	command := Command{As: as, Stdin: u.Content, Contained: true}
	path := shellescape.Quote(u.Path)
	if strings.HasPrefix(u.Path, "-") {
		path = "./" + path
	}
	var steps []string
	if as.changesUser() && command.streamsInput() {
		folder := `"${TMPDIR:-/tmp}"`
		if u.TempDir != "" {
			folder = shellescape.Quote(u.TempDir)
		}
		steps = append(steps, "copy=$(mktemp "+folder+"/nopy-XXXXXXXX)", `exec 3>"$copy" 4<"$copy" 5<"$copy"`, `rm "$copy"`,
			"cat >&3", fmt.Sprintf("[ $(wc -c <&4) -eq %d ]", u.Content.Size()), "exec <&5")
	}
	if u.Narrow == "" {
		steps = append(steps, "exec >"+path)
	} else {
		// Nobody else may open a new file even while it is empty. "=rw" then gives it the mode that it would have had.
		steps = append(steps, fmt.Sprintf(`if [ -e %[1]s ]; then chmod -- %[2]s %[1]s && exec >%[1]s; `+
			`else mask=$(umask) && umask 077 && exec >%[1]s && umask "$mask" && chmod =rw,%[2]s %[1]s; fi`, path, shellescape.Quote(u.Narrow)))
	}
	command.Script = strings.Join(append(steps, "exec cat"), " && ")
	return command
}

// Download returns the command that prints a file.
func Download(path string, as Become) Command {
	return Command{Script: "exec cat <" + shellescape.Quote(path), As: as, Contained: true, ReadOnly: true}
}
