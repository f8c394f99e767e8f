package js_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"nopy/js"
	"nopy/model/vars"
)

// referenceZod returns the folder of zod from npm, which scripts/test installs.
func referenceZod(t *testing.T) string {
	t.Helper()
	folder, err := filepath.Abs("../node_modules/zod4")
	if err == nil {
		_, err = os.Stat(folder)
	}
	if err == nil {
		_, err = exec.LookPath("node")
	}
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return folder
}

// zodCases copies the cases to where no zod is installed.
func zodCases(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/zod")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestBuiltinSchemasAgreeWithZod(t *testing.T) {
	referenceZod(t)
	node := exec.Command("node", "testdata/zod/reference.mjs")
	node.Stderr = t.Output()
	reference, err := node.Output()
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	if err := json.Unmarshal(reference, &want); err != nil {
		t.Fatal(err)
	}

	builtin, err := js.New(t.Context(), js.Options{}).Load(filepath.Join(zodCases(t), "builtin.mjs"))
	if err != nil {
		t.Fatal(err)
	}
	for i := range want {
		observed, issues, err := builtin.Parse(vars.Values{"CASE": vars.Value(strconv.Itoa(i))})
		if err != nil || len(issues) > 0 {
			t.Fatalf("case %d: %v %v", i, issues, err)
		}
		var got string
		if err := json.Unmarshal([]byte(observed["CASE"]), &got); err != nil {
			t.Fatal(err)
		}
		if got != want[i] {
			t.Errorf("zod:\n%s\nbuilt-in:\n%s", want[i], got)
		}
	}

	all := strings.Join(want, "\n")
	accepted, refused := strings.Count(all, " accepts as "), strings.Count(all, " refuses with ")
	t.Logf("%d schemas: %d values accepted, %d refused", len(want), accepted, refused)
	if min(accepted, refused) < 500 {
		t.Error("the cases no longer cover both outcomes")
	}
}

func TestBuiltinSchemasGiveZodsFields(t *testing.T) {
	bare, installed := zodCases(t), zodCases(t)
	if err := os.Mkdir(filepath.Join(installed, "node_modules"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(referenceZod(t), filepath.Join(installed, "node_modules", "zod")); err != nil {
		t.Fatal(err)
	}
	load := func(dir, name string) *js.Manifest {
		manifest, err := js.New(t.Context(), js.Options{}).Load(filepath.Join(dir, "fields.mjs"))
		if err != nil {
			t.Fatal(err)
		}
		if manifest.Name != name || len(manifest.Fields) == 0 {
			t.Fatalf("%d fields from the %s module, want some from the %s one", len(manifest.Fields), manifest.Name, name)
		}
		return manifest
	}
	got, want := load(bare, "built-in"), load(installed, "installed")
	for i, field := range want.Fields {
		if !reflect.DeepEqual(got.Fields[i], field) {
			t.Errorf("\n     zod: %+v\nbuilt-in: %+v", field, got.Fields[i])
		}
	}
}

func TestBuiltinSchemasRefuseWhatTheyLack(t *testing.T) {
	const usual = "{ z }"
	cases := []struct{ imports, use, named string }{
		{usual, "z.tuple([])", "z.tuple"},
		{"z", "z.tuple([])", "z.tuple"},
		{"* as z", "z.tuple([])", "z.tuple"},
		{"{ tuple }", "tuple([])", "z.tuple"},
		{usual, "z.coerce.date()", "z.coerce.date"},
		{usual, "z.iso.duration()", "z.iso.duration"},
		{usual, "z.string().min(1).emoji()", "emoji"},
		{usual, "z.number().optional().catch(1)", "catch"},
		{usual, "z.object({}).partial()", "partial"},
		{usual, "z.record(z.number(), z.any())", "number keys"},
		{usual, "z.string({ required_error: 'no' })", "required_error"},
		{usual, "z.string().includes('a', { position: 1 })", "position"},
		{usual, "z.iso.datetime({ offset: true })", "offset"},
		{usual, "z.url({ normalize: true })", "normalize"},
		{usual, "z.email({ hostname: /a/ })", "hostname"},
		{usual, "z.any().refine(Boolean, { when: Boolean })", "when"},
		{usual, "z.any().refine(Boolean, () => ({ message: 'no' }))", "function"},
		{usual, "z.any().superRefine(Boolean, { when: Boolean })", "superRefine"},
		{usual, "z.any().superRefine((_, ctx) => ctx.issues.push({})).parse(1)", "ctx.issues"},
		{usual, "z.any().parse(1, { reportInput: true })", "parse"},
	}
	// A manifest that imports a file of its own is bundled, which copies the module.
	for route, ownImport := range map[string]string{"direct": "", "bundled": "import './own.mjs';"} {
		for _, c := range cases {
			t.Run(route+"/"+c.imports+"/"+c.use, func(t *testing.T) {
				dir := t.TempDir()
				for name, source := range map[string]string{
					"own.mjs":      "export const own = 1;",
					"manifest.mjs": "import " + c.imports + " from 'zod';" + ownImport + "\n" + c.use + ";\nexport default { name: 'x' };",
				} {
					if err := os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600); err != nil {
						t.Fatal(err)
					}
				}
				_, err := js.New(t.Context(), js.Options{}).Load(filepath.Join(dir, "manifest.mjs"))
				if err == nil {
					t.Fatal("loaded")
				}
				// The folder is named after the test, so it must not count as the message.
				message := strings.ReplaceAll(err.Error(), dir, "")
				for _, part := range []string{"manifest.mjs:", c.named, "npm install zod"} {
					if !strings.Contains(message, part) {
						t.Errorf("%q is not in: %s", part, message)
					}
				}
			})
		}
	}
}
