package tasks

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"nopy/test/harness"
)

const savedTasks = "import { z } from 'zod';\nexport default [{\n  id: 'say', schema: z.object({ A: z.string(), B: z.string() }),\n  run: `\n    echo \"$A\"\n    echo \"$B\"\n  `,\n}];\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for name, save := range map[string]func(string) string{
		"CRLF":                strings.NewReplacer("\n", "\r\n").Replace,
		"CR":                  strings.NewReplacer("\n", "\r").Replace,
		"byte-order mark":     func(text string) string { return "\ufeff" + text },
		"UTF-16":              utf16,
		"no final line break": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"trailing spaces":     strings.NewReplacer("é\n", "é  \n", ";\n", "; \n").Replace,
	} {
		t.Run(name, func(t *testing.T) {
			p := withTasks(t, "")
			p.Write(".nopyrc.json", `{"envFiles": [".env"]}`)
			p.Write("nopyfile.mjs", save(savedTasks))
			p.Write(".env", save("# values\nA=Café\n\nB=\"one\ntwo\"\n"))
			harness.Equal(t, "the output", p.Run(0, "say").Stdout, "Café\none\ntwo\n")
		})
	}
}

func TestLimitsOfTheFilesBesideTasks(t *testing.T) {
	p := withTasks(t, `{ id: 'say', schema: z.object({ A: z.string() }), run: 'true' }`)
	p.Write(".nopyrc.json", `{"envFiles": [".env"]}`)
	p.Write(".env", strings.Repeat("A=b\n", 70_000))
	harness.Contains(t, p.Run(1, "say").Stderr, ".env: the file is larger than the limit of 256 KiB")
	for _, name := range []string{strings.Repeat("x", 101), "../a", "a b"} {
		p.Write(".nopyrc.json", "{\n\"lock\": \""+name+"\"}")
		harness.Contains(t, p.Run(1, "say").Stderr, ".nopyrc.json:2: ", "up to 100 letters")
	}
}
