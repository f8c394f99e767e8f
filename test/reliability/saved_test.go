package reliability

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const session = `{
  "cubes": [{"key": "site", "variables": {"TITLE": "Café", "ZIP": "007"}}],
  "hosts": ["web"],
  "auth": {"method": "ssh-key"}
}
`

// samples each give the cube site the title Café.
var samples = []struct {
	file, text string
	arguments  []string
}{
	{".nopyrc.json", "{\n  \"cubeDirs\": [\"cubes\"],\n  \"env\": {\"TITLE\": \"Café\"}\n}\n", []string{"site", "--host", "web"}},
	{"session.json", session, []string{"-l", "session.json"}},
	{"session.mjs", "export default " + session, []string{"-l", "session.mjs"}},
	{".nopy.history.json", `{"entries": [{"id": "old", "session": ` + session + "}]}\n", []string{"-R"}},
	{"cubes/site/manifest.mjs", "import { z } from 'zod';\nexport default {\n  name: 'Site',\n  schema: z.object({ TITLE: z.string().default('Café') })\n};\n", []string{"site", "--host", "web"}},
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	encode := func(as encoding.Encoding) func(string) string {
		return func(text string) string {
			encoded, _ := as.NewEncoder().String(text)
			return encoded
		}
	}
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	for name, variant := range map[string]struct {
		save func(string) string
		// refusal is part of the message, for a file that cannot be read without a guess.
		refusal string
	}{
		"byte-order mark":       {save: encode(unicode.UTF8BOM)},
		"UTF-16":                {save: encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))},
		"CRLF and comments":     {save: replace("\n", " // it's \"so\"\r\n")},
		"CR and comments":       {save: replace("\n", " // so\r")},
		"trailing comma":        {save: replace("\n}", ",\n}")},
		"escapes":               {save: replace("é", `\u00e9`)},
		"Windows-1252":          {encode(charmap.Windows1252), "not UTF-8"},
		"UTF-16 without a mark": {encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)), "not UTF-8"},
	} {
		for _, sample := range samples {
			t.Run(name+" in "+sample.file, func(t *testing.T) {
				p := newProject(t)
				p.Cube("site", "schema: z.object({ TITLE: z.string(), ZIP: z.string().optional() })", "")
				p.Write(sample.file, variant.save(sample.text))
				arguments := append([]string{"-n"}, sample.arguments...)
				if variant.refusal == "" {
					contains(t, p.Run(0, arguments...).Stdout, `--data 'TITLE="Café"'`)
				} else {
					contains(t, p.Run(1, arguments...).Stderr, sample.file+":", variant.refusal)
				}
			})
		}
	}
}

func TestNullInASessionGivesWayToTheDefault(t *testing.T) {
	p := newProject(t)
	p.Cube("site", "schema: z.object({ PORT: z.number().default(80) })", "")
	p.Write("session.json", strings.Replace(session, `"TITLE": "Café", "ZIP": "007"`, `"PORT": null`, 1))
	contains(t, p.Run(0, "-l", "session.json", "-n").Stdout, "PORT=80")
}
