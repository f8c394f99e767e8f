package connection

import (
	"slices"
	"strconv"
	"strings"
)

// settings are what `ssh -G` says will apply to a host, by lower-case keyword.
type settings map[string][]string

func parseSettings(text string) settings {
	s := settings{}
	for line := range strings.Lines(text) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\n"), " ")
		s[keyword] = append(s[keyword], value)
	}
	return s
}

func (s settings) get(keyword string) string { return strings.Join(s[keyword], " ") }

func (s settings) number(keyword string) int {
	number, _ := strconv.Atoi(s.get(keyword)) // "none" is zero
	return number
}

// sessionOptions undo what a config may ask for the sake of a person at a terminal. An older ssh lacks some.
var sessionOptions = [][2]string{
	{"remotecommand", "none"}, {"sessiontype", "default"}, {"stdinnull", "no"}, {"forkafterauthentication", "no"},
	{"permitlocalcommand", "no"}, {"clearallforwardings", "yes"}, {"forwardx11", "no"},
	// Each password is asked once, so another try would only send it again.
	{"numberofpasswordprompts", "1"},
	// Rewriting known_hosts would lose the keys that other logins add meanwhile.
	{"updatehostkeys", "no"},
}

// A link that is silent for one interval more than these counts is dead.
const aliveSeconds, aliveCount = 10, 3

// overrides returns the options that make a login fit for commands, and that bound its waits.
func (s settings) overrides() (options []string) {
	for _, option := range sessionOptions {
		options = append(options, when(s[option[0]] != nil, "-o", option[0]+"="+option[1])...)
	}
	interval, count := s.number("serveraliveinterval"), s.number("serveralivecountmax")
	quickEnough := interval*count > 0 && interval*(count+1) <= aliveSeconds*(aliveCount+1)
	// Behind a proxy, ConnectTimeout would run on while somebody types the jump host's password.
	direct := s["proxyjump"] == nil && s["proxycommand"] == nil
	return slices.Concat(options,
		when(!quickEnough, "-o", "ServerAliveInterval="+strconv.Itoa(aliveSeconds), "-o", "ServerAliveCountMax="+strconv.Itoa(aliveCount)),
		when(direct && s.get("connecttimeout") == "none", "-o", "ConnectTimeout=10"))
}
