package hoststate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

// formatVersion is in each file. It goes up when an older nopy would misread one.
const formatVersion = 1

// Listing is what a store has shown.
type Listing struct {
	// Runs has the latest first.
	Runs  []Run
	Turns []Turn
	Marks []Mark
	Begun []Begun
	Notes []string
	// Holder says who has the lock, if anybody does.
	Holder string
}

// File is what each entry of a store has.
type File struct {
	Version int    `json:"version"`
	Path    string `json:"-"`
	// Host is the digest of the name by which the run that wrote it knew the host.
	Host string `json:"host"`
	// Err says why the file's text cannot be used. Only what its name tells is known then.
	Err error `json:"-"`
}

// decode fills in a document, whose File is given too, from a file's text. A field of another type does not hide the version.
func decode(path, text string, document any, file *File) error {
	err := json.Unmarshal([]byte(text), document)
	if file.Version > formatVersion {
		return fmt.Errorf("%s has format %d, which a newer nopy wrote\nupgrade nopy to read it", path, file.Version)
	}
	if err != nil || file.Version != formatVersion {
		return damaged(path)
	}
	return nil
}

func damaged(file string) error {
	return fmt.Errorf("%s is damaged\ndelete that file to forget what it held", file)
}

// ParseListing reads the output of `head`. A file's one line cannot pass for a heading, since a heading follows a line break.
func ParseListing(text string) *Listing {
	listing, running := &Listing{}, map[string]bool{}
	rest := "\n" + strings.ReplaceAll("\n"+text, "\n==> /dev/null <==\n", "\n")
	for {
		_, section, found := strings.Cut(rest, "\n==> ")
		if !found {
			break
		}
		var file string
		file, rest, _ = strings.Cut(section, " <==\n")
		line, _, _ := strings.Cut(rest, "\n")
		switch name := path.Base(file); {
		case file == "running":
			running[line] = true
		case file == "holder":
			_, holder, _ := strings.Cut(line, " ") // a token comes first
			listing.Holder = cmp.Or(holder, "an unknown run")
		case path.Dir(file)+"/" == NotesDir:
			if note := strings.TrimSpace(line); note != "" {
				listing.Notes = append(listing.Notes, note)
			}
		case strings.HasPrefix(name, "run."):
			listing.Runs = append(listing.Runs, parseRun(file, line))
		case strings.HasPrefix(name, "begun."):
			listing.Begun = append(listing.Begun, parseBegun(file))
		case strings.HasPrefix(name, "turn."):
			listing.Turns = append(listing.Turns, parseTurn(file, line))
		case strings.Count(name, ".") >= markParts-1:
			listing.Marks = append(listing.Marks, parseMark(file, line))
		}
	}
	listing.Runs = ordered(listing.Runs, running)
	return listing
}

// Of returns the part of a listing that concerns the named host.
func (l *Listing) Of(name string, known Names) *Listing {
	own := *l
	own.Runs = slices.DeleteFunc(slices.Clone(l.Runs), func(r Run) bool { return !known.Concerns(name, r.Host) })
	own.Turns = slices.DeleteFunc(slices.Clone(l.Turns), func(t Turn) bool { return !known.Concerns(name, t.Host) })
	own.Marks = slices.DeleteFunc(slices.Clone(l.Marks), func(m Mark) bool { return !known.Concerns(name, m.Host) })
	own.Begun = slices.DeleteFunc(slices.Clone(l.Begun), func(b Begun) bool { return !known.Concerns(name, b.Host) })
	return &own
}

// Problem returns the error of the first unusable file, or nil.
func (l *Listing) Problem() (first error) {
	for _, recorded := range l.Runs {
		first = cmp.Or(first, recorded.Err)
	}
	for _, turn := range l.Turns {
		first = cmp.Or(first, turn.Err)
	}
	for _, mark := range l.Marks {
		first = cmp.Or(first, mark.Err)
	}
	return first
}
