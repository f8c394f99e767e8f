package connection

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Upload writes a file in place, so that its owner and links stay. Only a program that is running is replaced.
type Upload struct {
	Path    string
	Content Content `json:"-"`
	// Narrow is a mode for chmod that is applied before the first byte is written.
	Narrow string
	// TempDir is where a large upload waits, unnamed, when another user is to write it: by default $TMPDIR or /tmp.
	TempDir string
}

// ReplaceRunning is a script that gives the program at $file the $size bytes of its input, if it is running and so cannot be opened.
// It fails for any other cause, which may be the kernel's guard of /tmp, and unless the new file has the old one's mode and owner.
const ReplaceRunning = `LC_ALL=C sh -c ': >>"$0"' "$file" 2>&1 | grep -q 'file busy]*$' && ` +
	`file=$(readlink -f -- "$file") && new=$(mktemp -d "${file%/*}/.nopy-XXXXXX")/f && trap 'rm -rf "${new%/f}"' EXIT && ` +
	`cp -a "$file" "$new" && [ $(ls -n "$file" "$new" | awk '{print $1,$3,$4}' | uniq | wc -l) -eq 1 ] && ` +
	`cat >"$new" && [ $(wc -c <"$new") -eq $size ] && mv -f "$new" "$file"`

// refuseDanglingLink does as cp, with which pyinfra writes as another user.
const refuseDanglingLink = `if [ -L "$file" ] && [ ! -e "$file" ]; then printf 'not writing through the dangling link %s\n' "$file" >&2; exit 1; fi`

// Command returns the command that writes the file. Under sudo a system's own files are at
// stake, so there the file is touched only once all of its content has arrived.
func (u Upload) Command(as Become) Command {
	command := Command{As: as, Stdin: u.Content, Contained: true}
	path := shellescape.Quote(u.Path)
	if strings.HasPrefix(u.Path, "-") {
		path = "./" + path
	}
	steps := []string{fmt.Sprintf("file=%s size=%d", path, u.Content.Size())}
	if as.changesUser() {
		steps = append(steps, refuseDanglingLink)
	}
	if as.changesUser() && command.streamsInput() {
		folder := `"${TMPDIR:-/tmp}"`
		if u.TempDir != "" {
			folder = shellescape.Quote(u.TempDir)
		}
		steps = append(steps, "copy=$(mktemp "+folder+"/nopy-XXXXXXXX)", `exec 3>"$copy" 4<"$copy" 5<"$copy"`, `rm "$copy"`,
			"cat >&3", "[ $(wc -c <&4) -eq $size ]", "exec <&5")
	}
	if u.Narrow != "" {
		// Nobody else may open a new file even while it is empty. "=rw" then gives it the mode that it would have had.
		steps = append(steps, fmt.Sprintf(`if [ -e "$file" ]; then chmod -- %[1]s "$file"; `+
			`else mask=$(umask) && umask 077 && exec >"$file" && umask "$mask" && chmod =rw,%[1]s "$file" && exec cat; fi`, shellescape.Quote(u.Narrow)))
	}
	steps = append(steps, `{ { exec cat; } >"$file" || { `+ReplaceRunning+`; }; }`)
	command.Script = strings.Join(steps, " && ")
	return command
}

// Download returns the command that prints a file.
func Download(path string, as Become) Command {
	return Command{Script: "exec cat <" + shellescape.Quote(path), As: as, Contained: true, ReadOnly: true}
}
