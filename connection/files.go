package connection

import (
	"context"
	"fmt"
	"io"
	"io/fs"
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

// Put writes a file that is never readable more widely than mode.
func (c *Connection) Put(ctx context.Context, path string, content Content, mode fs.FileMode, as Become) error {
	var clauses []string
	for i, class := range []string{"u=", "g=", "o="} {
		clauses = append(clauses, class+strings.ReplaceAll(mode.Perm().String()[1+3*i:][:3], "-", ""))
	}
	return c.transfer(ctx, "write "+path, Upload{Path: path, Content: content, Narrow: strings.Join(clauses, ",")}.Command(as))
}

// Download returns the command that prints a file.
func Download(path string, as Become) Command {
	return Command{Script: "exec cat <" + shellescape.Quote(path), As: as, Contained: true, ReadOnly: true}
}

// Get reads a file.
func (c *Connection) Get(ctx context.Context, path string, to io.Writer, as Become) error {
	sink, command := &checkedWriter{to: to}, Download(path, as)
	command.Stdout = sink
	if err := c.transfer(ctx, "read "+path, command); err != nil {
		return err
	}
	return sink.err
}

func (c *Connection) transfer(ctx context.Context, what string, command Command) error {
	var complaint strings.Builder
	command.Stderr = &complaint
	status, err := c.Run(ctx, command)
	if err == nil && status != 0 {
		err = fmt.Errorf("cannot %s: %s", what, strings.TrimSpace(complaint.String()))
	}
	return err
}

// checkedWriter remembers its first error.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.to.Write(data)
	}
	return n, w.err
}
