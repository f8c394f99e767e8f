package js

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nopy/model/vars"
)

// remembering is a manifest with a cache of its own.
type remembering struct {
	*testing.T
	dir, cache string
	logged     []string
}

func newRemembering(t *testing.T, files map[string]string) *remembering {
	t.Parallel()
	r := &remembering{T: t, dir: t.TempDir(), cache: t.TempDir()}
	for name, text := range files {
		r.write(name, text)
	}
	return r
}

// write keeps the file's size and time where it can, and waits until its stamp can be believed.
func (r *remembering) write(name, text string) {
	path := filepath.Join(r.dir, name)
	before, _ := os.Stat(path)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		r.Fatal(err)
	}
	if before != nil {
		_ = os.Chtimes(path, time.Time{}, before.ModTime())
	}
	time.Sleep(30 * time.Millisecond)
}

// run puts each of the questions that a letter stands for. It returns the answers, and whether the manifest was evaluated.
func (r *remembering) run(questions string, cached bool, env ...string) (answers string, evaluated bool) {
	options := Options{Dir: r.dir, Env: env, Log: func(line string) { r.logged = append(r.logged, line) }}
	if cached {
		options.CacheDir, options.HoldsSecret = r.cache, func(text string) bool { return strings.Contains(text, "s3cret") }
	}
	engine := New(r.Context(), options)
	defer engine.SaveTranscripts()
	m, err := engine.Load(filepath.Join(r.dir, "manifest.mjs"))
	if err != nil {
		r.Fatal(err)
	}
	answers = fmt.Sprint(m.Summary, m.Fields, m.Outputs, m.Confirm, m.TransformsWhole(), m.Has(After))
	for _, question := range questions {
		values := vars.Values{"A": vars.Text(map[rune]string{'s': "s3cret", 'x': "too long a text"}[question] + string(question))}
		switch question {
		case 'd':
			answers += fmt.Sprint(m.Default("A"))
		case 'c':
			answers += fmt.Sprint(m.Check("A", values["A"]))
		case 'e', 'f':
			answers += fmt.Sprint(m.Expand(Call{Phase: After, Values: values, Hosts: func([]string) ([]string, error) { return env, nil }}))
		default:
			answers += fmt.Sprint(m.Parse(values))
		}
	}
	return answers, m.loaded != nil
}

const withState = `import { z } from 'zod';
import { word } from './word.mjs';
const seen = [];
export default {
  name: 'n', confirm: true, outputs: { O: { run: 'x', secret: true } },
  schema: z.object({ A: z.string().max(9).prefault(() => word + seen.push('d')).transform((a) => a + seen.push(a)).describe('a'), B: z.enum(['p', 'q']).optional() }),
  after: [({ exec }, { A }) => exec('other', { SEEN: [...seen, A] }, { on: ['web'], parallel: 2, ifChanged: true })],
};`

func TestATranscriptAnswersAsTheManifestWould(t *testing.T) {
	r := newRemembering(t, map[string]string{"manifest.mjs": withState, "word.mjs": "export const word = 'w0';"})
	random, spared := rand.New(rand.NewPCG(18, 1)), 0
	for round := range 150 {
		if round%40 == 39 {
			r.write("word.mjs", fmt.Sprintf("export const word = 'w%d';", round%7))
		}
		questions := ""
		for range random.IntN(4) {
			questions += string("dcefpx"[random.IntN(6)])
		}
		got, evaluated := r.run(questions, true)
		if want, _ := r.run(questions, false); got != want {
			t.Fatalf("round %d, %s:\n got %s\nwant %s", round, questions, got, want)
		}
		if !evaluated {
			spared++
		}
	}
	if spared < 40 {
		t.Errorf("only %d runs did without the manifest", spared)
	}
}

func TestATranscriptHoldsAPlanOfAnyLength(t *testing.T) {
	r := newRemembering(t, map[string]string{"manifest.mjs": "let asked = 0; export default { name: 'n', after: [({ exec }) => exec('x', { N: ++asked })] }"})
	long := strings.Repeat("e", 2*pageLength+7)
	for _, run := range []struct {
		questions string
		evaluates bool
	}{{long, true}, {long, false}, {"f", true}, {long, false}, {long[:pageLength+1] + "fe", true}, {long[:pageLength+1] + "fe", false}, {long, false}} {
		got, evaluated := r.run(run.questions, true)
		if want, _ := r.run(run.questions, false); got != want || evaluated != run.evaluates {
			t.Fatalf("%d questions: evaluated is %t, and the answers are right: %t", len(run.questions), evaluated, got == want)
		}
	}
}

func TestWhatLooksOutsideItsFilesIsAskedEachTime(t *testing.T) {
	for _, source := range []string{
		"export default { name: process.env.V }",
		"console.log('said'); export default { name: 'n' }",
		"export default { name: 'n', after: [({ exec }) => exec(process.env.V)] }",
		"export default { name: 'n', after: [({ exec }) => exec('x', { T: Date.now() })] }",
		"export default { name: 'n', after: [({ exec }) => exec('x', { R: Math.random() })] }",
		"export default { name: 'n', after: [({ exec, hosts }) => exec(hosts('web')[0])] }",
		"export default { name: 'n', after: [() => console.log('said')] }",
		"import fs from 'fs'; export default { name: 'n', after: [({ exec }) => exec('x', { E: fs.existsSync('/none') })] }",
		"export default { name: 'n', after: [() => { throw new Error('no') }] }",
	} {
		t.Run(source, func(t *testing.T) {
			r := newRemembering(t, map[string]string{"manifest.mjs": source})
			r.run("pe", true, "V=1")
			if _, evaluated := r.run("pe", true, "V=1"); !evaluated {
				t.Error("the transcript answered")
			}
		})
	}
}

func TestATranscriptEndsBeforeTheFirstSecret(t *testing.T) {
	r := newRemembering(t, map[string]string{"manifest.mjs": withState, "word.mjs": "export const word = 'w';"})
	r.run("dse", true)
	_, before := r.run("d", true)
	_, after := r.run("ds", true)
	files, _ := filepath.Glob(r.cache + "/*")
	if text, err := os.ReadFile(files[0]); before || !after || err != nil || strings.Contains(string(text), "s3cret") {
		t.Errorf("evaluated before the secret: %t, and for it: %t; the cache holds %q, %v", before, after, text, err)
	}
}

func TestPreloadGoesOnToTheCubesThatWereAskedFor(t *testing.T) {
	r := newRemembering(t, map[string]string{"manifest.mjs": `export default { name: 'a', after: [({ exec }) => exec('next')] };`})
	r.run("e", true)
	engine := New(t.Context(), Options{Dir: r.dir, CacheDir: r.cache, HoldsSecret: func(string) bool { return false }})
	ids := make(chan string, 1)
	engine.Preload([]string{filepath.Join(r.dir, "manifest.mjs")}, func(id string) string {
		ids <- id
		return ""
	})
	select {
	case id := <-ids:
		if id != "next" {
			t.Errorf("it reads ahead for %q", id)
		}
	case <-time.After(time.Minute):
		t.Error("it reads nothing ahead")
	}
}
