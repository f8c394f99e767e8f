package plan

import (
	"encoding/hex"
	"strconv"
	"strings"

	"nopy/model/host"
	"nopy/model/vars"
)

// Stem names one way of asking for a cube, as in "user:add~3fa9c1d27b04". A
// parameter whose value must not count, as it is secret or drawn by chance, is vars.Unknown.
func Stem(cube string, params vars.Values) string {
	if len(params) == 0 {
		return cube
	}
	texts := make(vars.Values, len(params))
	for key, value := range params {
		texts[key] = value
		if value != vars.Unknown && !strings.ContainsAny(string(value[:1]), "[{") {
			texts[key] = vars.Text(value.Plain()) // 80 and "80" ask for the same, whichever the schema wants today
		}
	}
	return cube + "~" + hex.EncodeToString([]byte(texts.Fingerprint()[:6]))
}

// Names hands out the names of one host's steps: the stem, with a count from its second use on.
type Names map[string]int

// Next returns a name that has not been handed out.
func (n Names) Next(stem string) string {
	name := stem
	for n[name] > 0 {
		n[stem]++
		name = stem + "#" + strconv.Itoa(n[stem])
	}
	n[name] = 1
	return name
}

// SplitName returns the stem and the count of a name that was handed out for the cube.
func SplitName(cube, name string) (stem string, count int) {
	at := strings.LastIndex(name, "#")
	count, err := strconv.Atoi(name[at+1:])
	if at < len(cube) || err != nil {
		return name, 1
	}
	return name[:at], count
}

// ID returns the id of the step with that name on a host. A preview may have no host.
func ID(on host.Host, name string) string {
	if on.Spec == "" {
		return name
	}
	return on.Spec + "/" + name
}

// NameOf returns an id less its host, which is how a session holds it: hosts share their records.
func NameOf(on host.Host, id string) string { return strings.TrimPrefix(id, ID(on, "")) }
