package js

import (
	"regexp"
	"slices"
	"strings"

	"nopy/internal/textfile"
)

// lineOfMistake goes by the text, since a value does not know where it was written. It finds the
// task by its id, and near that what the message quotes first or else starts with.
func lineOfMistake(path, id string, repeated bool, message string) int {
	source, _ := readSource(path) // it was read a moment ago
	start, end, at := 0, len(source), max(0, strings.Index(source, "export default"))
	ids := regexp.MustCompile("\\bid['\"]?\\s*:\\s*(?:['\"`]([^'\"`]*))?").FindAllStringSubmatchIndex(source, -1)
	for i, found := range ids {
		if found[2] < 0 || source[found[2]:found[3]] != id {
			continue
		}
		if start, end, at = 0, len(source), found[0]; i > 0 {
			start = ids[i-1][1]
		}
		if i+1 < len(ids) {
			end = ids[i+1][0]
		}
		if !repeated {
			break
		}
		repeated, message = false, "id"
	}
	culprit := `\b` + regexp.QuoteMeta(strings.Fields(message)[0]) + `['"]?\s*[:(,]`
	if quoted := regexp.MustCompile(`^[^\n"]*"([^"\n]+)"`).FindStringSubmatch(message); quoted != nil {
		culprit = `\W` + regexp.QuoteMeta(quoted[1]) + `\W`
	}
	mentions := regexp.MustCompile(culprit).FindAllStringIndex(source[start:end], -1)
	if i := slices.IndexFunc(mentions, func(mention []int) bool { return start+mention[0] >= at }); i >= 0 {
		at = start + mentions[i][0] + 1
	} else if mentions != nil {
		at = start + mentions[len(mentions)-1][0] + 1
	}
	return textfile.Line([]byte(source), at)
}
