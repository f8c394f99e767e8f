// Package hoststate is the small store that nopy keeps on each host: the record of
// runs, the open turns, and the marks of owed restarts and of unfinished tasks.
//
// Each is a file of one line, so runs that share no lock lose nothing of each other's.
// A file's name alone says that a turn is open or a restart owed, so damage to its text hides neither.
//
//	record/MACHINE/run.NUMBER.KEY[.SHELL.PARENT]
//	record/MACHINE/turn.KEY.HOST
//	record/MACHINE/begun.STEP.HOST
//	owed/MACHINE/STEP.HOST.RUN.ID.VARIANT[.RECEIPT]
package hoststate

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nopy/connection"
	"nopy/model/host"
	"nopy/run/fingerprint"
	"nopy/run/shell"
)

var (
	//go:embed store.sh
	storeScript string
	//go:embed write.sh
	writeScript string
	//go:embed watch.sh
	watchScript string
)

// NotesDir is where a cube can say what is live on its host.
const NotesDir = "/var/lib/nopy/status/"

// Store is the folder that a project uses on its hosts.
type Store struct {
	// Dir is the config's hostStateDir. Without one, each account has a store of its own.
	Dir string
}

func (s Store) String() string {
	if s.Dir == "" {
		return "~/.local/state/nopy"
	}
	return s.Dir
}

// Call is one thing to do to a store, as a line for store.sh. Several share a round trip.
type Call string

func (c Call) writes() bool {
	return strings.HasPrefix(string(c), "put") || strings.HasPrefix(string(c), "drop")
}

// The calls that read.
const (
	ShowRuns  Call = `show "$record"/run.*`
	ShowTurns Call = `show "$record"/turn.*`
	// ShowMarks also looks where marks were left before the config named another folder.
	ShowMarks Call = `show "$owed"/*; [ "$state" = "$own" ] || show "$own/owed/$machine"/*`
	// ShowLatestRuns follows PutRun. It shows the run before that one, and at every 20th all, so that old ones can go.
	ShowLatestRuns Call = `if [ $((number % 20)) = 0 ]; then show "$record"/run.*; else show "$record/run.$((number - 1))".*; fi`
)

// ShowActivity shows which runs are going on, the notes, and who holds the lock of that name, if there is a name.
func ShowActivity(lock string) Call {
	call := connection.WithoutComments(watchScript) + "show_running; show_notes " + NotesDir
	if lock != "" {
		call += "; show_holder " + shellescape.Quote("/tmp/nopy-lock-"+lock)
	}
	return Call(call)
}

// Drop removes files by the paths that a Listing has.
func Drop(paths ...string) Call {
	return Call("drop " + shellescape.QuoteCommand(paths))
}

func put(folder, name string, document any) Call {
	return Call(fmt.Sprintf(`put "$%s" %s %s`, folder, shellescape.Quote(name), quoteJSON(document)))
}

func quoteJSON(document any) string {
	text, _ := json.Marshal(document) // it holds only plain data
	return shellescape.Quote(string(text))
}

func (s Store) script(calls []Call) string {
	dir := shellescape.Quote(s.Dir)
	if rest, inHome := strings.CutPrefix(s.Dir, "~/"); inHome {
		dir = `"$HOME"/` + shellescape.Quote(rest)
	}
	script := "dir=" + dir + "\n" + connection.WithoutComments(storeScript)
	if slices.ContainsFunc(calls, Call.writes) {
		script += connection.WithoutComments(writeScript)
	}
	for _, call := range calls {
		script += string(call) + "\n"
	}
	return script + "exit $status"
}

func (s Store) command(calls []Call) connection.Command {
	return connection.Command{Script: s.script(calls), Contained: true, ReadOnly: true}
}

// Do carries out calls in one round trip, and returns what they show.
func (s Store) Do(ctx context.Context, c *connection.Connection, calls ...Call) (*Listing, error) {
	text, err := shell.Capture(ctx, s.command(calls), c.Run)
	if err != nil {
		return nil, err
	}
	return ParseListing(text), nil
}

// Query returns calls in a form that can share another command's round trip. ParseListing reads its answer.
func (s Store) Query(calls ...Call) *shell.Query { return &shell.Query{Command: s.command(calls)} }

// Post has calls carried out ahead of the connection's next command, at no round trip. Nobody learns whether they succeed.
func (s Store) Post(c *connection.Connection, calls ...Call) { c.Post(s.script(calls)) }

// Digest stands for a name within a file's name.
func Digest(text string) string { return fingerprint.Short(text, 8) }

// Names holds lists of hosts, such as the config's and a run's, by the digests of their names.
type Names []map[string]bool

// With returns the lists with one more.
func (n Names) With(hosts []host.Host) Names {
	list := map[string]bool{}
	for _, member := range hosts {
		list[Digest(member.Name)] = true
	}
	return append(slices.Clip(n), list)
}

// Concerns reports whether a file with that host digest belongs to the named host. One machine may have been reached
// under another name before, so any digest counts, unless one list has both names: those are two hosts on one machine.
func (n Names) Concerns(name, digest string) bool {
	own := Digest(name)
	return digest == own || !slices.ContainsFunc(n, func(list map[string]bool) bool { return list[own] && list[digest] })
}
