package js_test

import (
	"encoding/json"
	"flag"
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

var (
	zodSeeds = flag.Int("zod.seeds", 1, "how many batches of generated schemas to compare with zod")
	zodFirst = flag.Int("zod.first", 1, "the seed of the first batch")
)

func TestBuiltinSchemasAgreeWithZod(t *testing.T) {
	referenceZod(t)
	var observed strings.Builder
	distinct := map[string]bool{}
	for seed := *zodFirst; seed < *zodFirst+*zodSeeds; seed++ {
		env := []string{"SEED=" + strconv.Itoa(seed), "COUNT=800"}
		builtin, err := js.New(t.Context(), js.Options{Env: env}).Load(filepath.Join(zodCases(t), "builtin.mjs"))
		if err != nil {
			t.Fatal(err)
		}
		for i, reference := range zodsResults(t, env) {
			source, want := reference[0], reference[1]
			got, issues, err := builtin.Parse(vars.Values{"CASE": vars.Value(strconv.Itoa(i))})
			if err != nil && strings.Contains(err.Error(), "unhandled promise rejection") && strings.Contains(want, " throws ") {
				continue // both fail; in Node the rejection would end the process
			}
			if err != nil || len(issues) > 0 {
				t.Errorf("seed %d: %s: %v %v", seed, source, issues, err)
			} else if got := got["CASE"].Plain(); got != want {
				t.Errorf("seed %d: %s", seed, firstDifference(want, got))
			}
			if !distinct[want] {
				distinct[want] = true
				observed.WriteString(want)
			}
		}
	}
	accepted, refused := strings.Count(observed.String(), " accepts as "), strings.Count(observed.String(), " refuses with ")
	t.Logf("%d cases: %d values accepted, %d refused", len(distinct), accepted, refused)
	if min(accepted, refused) < 1000 {
		t.Error("the cases no longer cover both outcomes")
	}
}

// zodsResults returns each case's source, and what zod makes of it in Node.
func zodsResults(t *testing.T, env []string) (results [][2]string) {
	t.Helper()
	node := exec.Command("node", "testdata/zod/reference.mjs")
	node.Env, node.Stderr = append(os.Environ(), env...), t.Output()
	output, err := node.Output()
	if err == nil {
		err = json.Unmarshal(output, &results)
	}
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func firstDifference(want, got string) string {
	wanted, gotten := strings.Split(want+"\n", "\n"), strings.Split(got+"\n", "\n")
	line := 0
	for wanted[line] == gotten[line] {
		line++
	}
	return "\n     zod: " + wanted[line] + "\nbuilt-in: " + gotten[line]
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
		{usual, "z.map()", "z.map"},
		{"z", "z.map()", "z.map"},
		{"* as z", "z.map()", "z.map"},
		{"{ map }", "map()", "z.map"},
		{usual, "z.coerce.date()", "z.coerce.date"},
		{usual, "z.iso.duration()", "z.iso.duration"},
		{usual, "z.string().min(1).emoji()", "emoji"},
		{usual, "try { z.string().emoji() } catch {}", "emoji"},
		{usual, "z.string().min(1).def.checks", "def"},
		{usual, "z.email().safeParse('').error.issues[0].pattern", "pattern"},
		{usual, "z.string().safeParse(1).error.flatten()", "flatten"},
		{usual, "z.string({ error: (issue) => issue.inst }).parse(1)", "inst"},
		{usual, "const tree = z.object({ get left() { return tree.optional() } })", "contains itself"},
		{usual, "z.discriminatedUnion('k', [z.object({ k: z.literal(1) }).readonly()])", "readonly option"},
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
	// A manifest that imports a file for its effects is bundled, which copies the module.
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
