package host

import "slices"

// Local is the host that stands for this machine.
const Local = "@local"

var (
	// Here is this machine.
	Here = Host{Spec: Local, Name: Local}
	// None asks for the local tasks of a run that names no host. Nothing runs on it.
	None = Host{Spec: "@none", Name: "@none"}
)

// Set holds hosts as people write them, and finds one by any name that it goes by.
type Set map[string][]Host

// NewSet returns the set of the hosts that parse.
func NewSet(specs []string) Set {
	set := make(Set, len(specs))
	for _, spec := range specs {
		if parsed, err := Parse(spec); err == nil {
			set[parsed.Name] = append(set[parsed.Name], parsed)
		}
	}
	return set
}

// Find returns the member that is written exactly so, else the first that goes by the name, else "".
func (s Set) Find(name string) (spec string) {
	wanted, _ := Parse(name) // one that does not parse finds nothing
	for _, member := range s[wanted.Name] {
		if member.Spec == name {
			return name
		}
		if spec == "" && member.GoesBy(name) {
			spec = member.Spec
		}
	}
	return spec
}

// Covers reports whether the host goes by the name of a member.
func (s Set) Covers(spec string) bool {
	target, _ := Parse(spec)
	return s.Has(target)
}

// Has is Covers for a host that has been parsed.
func (s Set) Has(target Host) bool {
	return slices.ContainsFunc(s[target.Name], func(member Host) bool { return target.GoesBy(member.Spec) })
}

// HasShell reports whether nopy itself can run a command on the host.
func (h Host) HasShell() bool { return h.IsPlainSSH() || h.Name == Local }

// Specs returns the hosts as they were written.
func Specs(hosts []Host) []string {
	specs := make([]string, len(hosts))
	for i, target := range hosts {
		specs[i] = target.Spec
	}
	return specs
}
