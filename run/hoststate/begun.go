package hoststate

import (
	"fmt"
	"path"
	"strings"
)

// Begun is the mark of a task with unless that has begun and not succeeded. Its name says all.
type Begun struct {
	// Step and Host are digests, of the step's id less its host and of the host's name.
	Step, Host string
	Path       string
}

// ShowBegun shows a step's marks, under whatever name its host had.
func ShowBegun(step string) Call { return Call(`show "$record"/begun.` + step + ".*") }

func (b Begun) name() string { return "begun." + b.Step + "." + b.Host }

// PutBegun leaves a mark. Its name is enough, as on a disk with no room for its text.
func PutBegun(mark Begun) Call {
	return Call(fmt.Sprintf(`put "$record" %s %s || { [ -e "$record"/%[1]s ] && status=0; }`, mark.name(), quoteJSON(map[string]int{"version": formatVersion})))
}

// DropBegun takes back what PutBegun has left.
func DropBegun(mark Begun) Call { return Call(`drop "$record"/` + mark.name()) }

// BegunScripts are for sh, on a host that only pyinfra reaches. Each needs the digest of the host's name in $host.
type BegunScripts struct {
	// Find prints the path of each mark.
	Find string `json:"find"`
	Put  string `json:"put"`
	Drop string `json:"drop"`
}

// BegunScripts returns those of one step, given the digests that it is marked under.
func (s Store) BegunScripts(names []string) BegunScripts {
	var find, put, drop []Call
	for _, name := range names {
		mark := Begun{Step: name, Host: `"$host"`}
		find = append(find, Call(fmt.Sprintf(`[ ! -e "$record"/%s ] || printf '%%s\n' "$record"/%[1]s`, mark.name())))
		put = append(put, PutBegun(mark))
		drop = append(drop, DropBegun(mark))
	}
	return BegunScripts{Find: s.script(find), Put: s.script(put), Drop: s.script(drop)}
}

func parseBegun(file string) Begun {
	step, host, _ := strings.Cut(strings.TrimPrefix(path.Base(file), "begun."), ".")
	return Begun{Step: step, Host: host, Path: file}
}
