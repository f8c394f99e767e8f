package secret

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// maskSlowly states the rule: each run of overlapping matches becomes one mask.
func maskSlowly(text string, secrets ...string) string {
	var all []string
	for _, secret := range secrets {
		if secret != "" {
			all = append(all, spellings(secret)...)
		}
	}
	var out strings.Builder
	hidden := 0
	for i := range len(text) {
		covered := i < hidden
		for _, spelling := range all {
			if strings.HasPrefix(text[i:], spelling) {
				hidden = max(hidden, i+len(spelling))
			}
		}
		if i >= hidden {
			out.WriteByte(text[i])
		} else if !covered {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

// A stream is masked as the whole text is, wherever its writes are cut.
func FuzzMasker(f *testing.F) {
	f.Add("hunter2", "", "pw=$1, again $1$1 hunter", []byte{1, 4})
	f.Add("abab", "baba", "ababababa aba", []byte{1})
	f.Add("a", "abc", "xaby abc ab", []byte{2, 0, 1})
	f.Add("it's \"é\"\n", "two\r\nlines", `$1 it'"'"'s "é" [host] lines $2`, []byte{3})
	f.Add("**", "\xff", "*$1$2", []byte{})
	f.Fuzz(func(t *testing.T, first, second, text string, cuts []byte) {
		if len(first+second) > 100 || len(text) > 200 {
			return
		}
		text = strings.NewReplacer("$1", first, "$2", second).Replace(text)
		masker := NewMasker()
		masker.Add(first)
		masker.Add(second)
		want := maskSlowly(text, first, second)
		if got := masker.Text(text); got != want {
			t.Fatalf("%q is masked as %q, want %q", text, got, want)
		}
		for _, cuts := range [][]byte{cuts, bytes.Repeat([]byte{1}, len(text))} {
			var got strings.Builder
			stream, rest := masker.Writer(&got), []byte(text)
			for _, cut := range cuts {
				n, _ := stream.Write(rest[:min(int(cut), len(rest))])
				rest = rest[n:]
			}
			_, _ = stream.Write(rest)
			stream.Close()
			if got.String() != want {
				t.Fatalf("%q, cut at %v, is masked as %q, want %q", text, cuts, &got, want)
			}
		}
	})
}

// A secret stays hidden as a JSON string, and when a shell or JSON quotes that again.
func FuzzQuotedSecret(f *testing.F) {
	for _, seed := range []string{"plain", `a"b\c'd`, "tab\tline\nbell\a\b\f\x7f", "é😀", "<&>", "é\u2028"} {
		f.Add(seed)
	}
	inJSON := func(text string) string {
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(text)
		return out.String()[1 : out.Len()-2]
	}
	inShell := func(text string) string { return strings.ReplaceAll(text, "'", `'"'"'`) }
	f.Fuzz(func(t *testing.T, secret string) {
		if secret == "" || len(secret) > 100 || !utf8.ValidString(secret) {
			return
		}
		masker := NewMasker()
		masker.Add(secret)
		for _, quoted := range []string{inJSON(secret), inShell(inShell(secret)), inShell(inJSON(secret)), inJSON(inShell(inJSON(secret)))} {
			if got := masker.Text(quoted); got != Mask {
				t.Fatalf("%q, quoted as %s, shows as %s", secret, quoted, got)
			}
		}
	})
}
