package js

import (
	"crypto/sha256"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"nopy/internal/cache"
	"nopy/internal/codec"
	"nopy/internal/stamp"
	"nopy/model/vars"
)

// A manifest that reads only its own files gives the same answers to the same series of questions. So the cache keeps
// a transcript of them, and the manifest is compiled and run only at the first new question. Each answer's key is a digest
// of all the questions so far, so this also holds for a manifest that keeps state.
// A transcript is split into pages, one file each, so that a small plan does not read all that a large one wrote.

const (
	// transcriptKind names the files in the cache.
	transcriptKind = "answers"
	// A page holds pageLength answers of one run, and up to maxAnswers of all runs.
	pageLength = 1024
	maxAnswers = 2 * pageLength
	// The limits in bytes, for one exchange and for one run.
	maxExchangeSize   = 16 << 10
	maxTranscriptSize = 64 << 20
)

type transcript struct {
	// pages are those of earlier runs, as far as they have been read.
	pages []page
	// digest covers this run's questions so far. exchanges lists those that may be cached.
	digest    string
	exchanges []exchange
	size      int
	ended     bool
	// questions holds each one once, however many hosts it is asked for.
	questions map[string]*question
	// toReplay lists those that the cache answered. The manifest gets them when it is evaluated, to rebuild its state.
	toReplay []*question
}

// page holds answers by the digest of their questions, and the files that they depend on.
type page struct {
	inputs  []stamp.File
	answers map[string]string
	// cubes lists the ids that the answers ask for.
	cubes []string
}

type question struct {
	text string
	// replay asks the manifest itself.
	replay func() error
	// cubes lists the ids that its first answer asks for.
	cubes []string
}

type exchange struct {
	digest   string
	question *question
	answer   string
}

// cachedManifest is a manifest that was read from its transcript, with the ids of the cubes that it has requested. It is zero if there is none.
type cachedManifest struct {
	manifest *Manifest
	cubes    []string
}

// MakeCacheReadOnly keeps the engine from writing values to the cache. It still reads the cache.
func (e *Engine) MakeCacheReadOnly() { e.cacheIsReadOnly = true }

// CacheIsReadOnly reports whether values are to stay out of the cache.
func (e *Engine) CacheIsReadOnly() bool { return e.cacheIsReadOnly }

// DeleteTranscripts deletes every value that a cache holds, for all projects.
func DeleteTranscripts(dir cache.Dir) error { return dir.Remove(transcriptKind) }

func (m *Manifest) pageFile(number int) cache.File {
	e := m.engine
	// A date's local fields depend on the time zone, though no clock is read.
	return cache.Dir(e.options.CacheDir).File(transcriptKind, e.realPath(e.absolute(m.Path)), os.Getenv("TZ"), strconv.Itoa(number))
}

// Preload gets manifests that are about to be loaded ready in the background: it reads their transcripts, or else compiles them.
// It goes on to the transcripts of the cubes that those have asked for before. pathOf gives "" for an id with no manifest.
func (e *Engine) Preload(paths []string, pathOf func(id string) string) {
	paths = slices.Clone(paths)
	go func() {
		compileZod := sync.OnceFunc(PrepareSchemas)
		var ahead []string
		for _, path := range paths {
			cached := e.loadCached(path)
			if cached.manifest == nil {
				compileZod()
				_, _ = e.script(path) // Load reports the error
			}
			ahead = append(ahead, cached.cubes...)
		}
		for isRead := map[string]bool{"": true}; len(ahead) > 0; ahead = ahead[1:] {
			if path := pathOf(ahead[0]); !isRead[path] {
				isRead[path] = true
				ahead = append(ahead, e.loadCached(path).cubes...)
			}
		}
	}()
}

// loadCached reads the first page of a transcript, which has the manifest's outline too.
func (e *Engine) loadCached(path string) cachedManifest {
	return e.cached.get(path, func() cachedManifest {
		if e.options.HoldsSecret == nil {
			return cachedManifest{}
		}
		m := &Manifest{Path: path, engine: e}
		first := m.readPage(0)
		if first.answers == nil {
			return cachedManifest{}
		}
		m.transcript.pages = []page{first}
		return cachedManifest{m, first.cubes}
	})
}

// readPage returns an empty page in place of one whose files have changed.
func (m *Manifest) readPage(number int) (read page) {
	data := m.pageFile(number).Read()
	if data == nil {
		return page{}
	}
	codec.Read(data, m.walkPage(number, &read))
	if slices.ContainsFunc(read.inputs, m.engine.hasChanged) {
		return page{}
	}
	return read
}

func (m *Manifest) walkPage(number int, p *page) func(codec.Walker) {
	return func(w codec.Walker) {
		codec.List(w, &p.inputs, codec.File)
		codec.Map(w, &p.answers)
		codec.List(w, &p.cubes, codec.Text)
		if number == 0 {
			m.walkOutline(w)
		}
	}
}

// page returns what earlier runs have left on a page. That is empty unless loadCached has found the first page.
func (m *Manifest) page(number int) page {
	t := &m.transcript
	if t.pages == nil {
		return page{}
	}
	for len(t.pages) <= number {
		t.pages = append(t.pages, m.readPage(len(t.pages)))
	}
	return t.pages[number]
}

func (e *Engine) hasChanged(input stamp.File) bool {
	if input.OfLink {
		return e.pathElement(input.Path).File != input
	}
	return e.stampOf(input.Path) != input
}

func (e *Engine) stampOf(path string) stamp.File {
	return e.stamps.get(path, func() stamp.File { return stamp.Take(path) })
}

// ask answers a question from the transcript, or else from the manifest. walk visits the parts of the answer.
func ask[T any](m *Manifest, walkQuestion func(codec.Walker), walk func(codec.Walker, *T), live func() (T, error)) (answer T, err error) {
	t := &m.transcript
	if t.ended {
		return live()
	}
	asked := string(codec.Write(walkQuestion))
	sum := sha256.Sum256([]byte(t.digest + asked))
	t.digest = string(sum[:16])
	known, isKnown := m.page(len(t.exchanges) / pageLength).answers[t.digest]
	isCached := isKnown && m.loaded == nil
	if isCached {
		codec.Read([]byte(known), func(w codec.Walker) { walk(w, &answer) })
	} else if answer, err = live(); err == nil {
		known = string(codec.Write(func(w codec.Walker) { walk(w, &answer) }))
	}
	if t.questions == nil {
		t.questions = map[string]*question{}
	}
	if t.questions[asked] == nil {
		t.questions[asked] = &question{asked, func() error { _, err := live(); return err }, cubesIn(answer)}
	}
	if isCached {
		t.toReplay = append(t.toReplay, t.questions[asked])
	}
	size := len(asked) + len(known)
	t.size += size
	t.ended = t.ended || err != nil || !m.isPure() || size > maxExchangeSize || t.size > maxTranscriptSize
	if !t.ended {
		t.exchanges = append(t.exchanges, exchange{t.digest, t.questions[asked], known})
	}
	return answer, err
}

// cubesIn returns the ids that an answer asks for.
func cubesIn(answer any) (ids []string) {
	expansion, _ := answer.(Expansion)
	for _, hook := range expansion.Hooks {
		for _, spec := range hook.Specs {
			ids = append(ids, spec.Cube)
		}
	}
	return ids
}

// query is ask for a call into the realm. Its activity and values identify the question.
func query[T any](m *Manifest, activity string, values vars.Values, walk func(codec.Walker, *T), work func(*definition) T) (T, error) {
	return ask(m, func(w codec.Walker) {
		codec.Text(w, &activity)
		codec.Map(w, &values)
	}, walk, func() (T, error) { return run(m, activity, work) })
}

func (m *Manifest) isPure() bool {
	return m.loaded == nil || !m.script.volatile && !m.loaded.volatile && !m.loaded.impure
}

// evaluateAndReplay evaluates the manifest, and then asks it the questions that the cache has answered.
func (m *Manifest) evaluateAndReplay() (err error) {
	if m.script, err = m.engine.script(m.Path); err != nil {
		return err
	}
	if err := m.evaluate(); err != nil {
		return err
	}
	toReplay := m.transcript.toReplay
	m.transcript.toReplay = nil
	for _, next := range toReplay {
		if err := next.replay(); err != nil {
			return err
		}
	}
	return nil
}

// SaveTranscripts writes down what the manifests have answered so far, up to the first exchange with a secret in it.
// Call it once every secret of the plan is known.
func (e *Engine) SaveTranscripts() {
	if e.cacheIsReadOnly || e.options.HoldsSecret == nil {
		return
	}
	for _, entry := range e.manifests.entries.Range {
		if m, err := entry.(func() (*Manifest, error))(); err == nil && m.loaded != nil && m.pureOnLoad {
			m.saveTranscript(e.started)
		}
	}
}

func (m *Manifest) saveTranscript(started time.Time) {
	e, t := m.engine, &m.transcript
	inputs := slices.Clone(m.script.inputs)
	if m.script.packages != nil {
		inputs = append(inputs, e.bundledFiles()...)
	}
	if !stamp.AllSettled(inputs, started) || e.options.HoldsSecret(string(codec.Write(m.walkOutline))) {
		return
	}
	exchanges := t.exchanges
	firstSecret := slices.IndexFunc(exchanges, func(next exchange) bool { return e.options.HoldsSecret(next.question.text + next.answer) })
	if firstSecret >= 0 {
		exchanges = exchanges[:firstSecret]
	}
	for number := 0; number == 0 || number*pageLength < len(exchanges); number++ {
		rest := exchanges[number*pageLength:]
		m.writePage(number, inputs, rest[:min(len(rest), pageLength)])
	}
}

// writePage adds exchanges to a page, unless it has them all.
func (m *Manifest) writePage(number int, inputs []stamp.File, exchanges []exchange) {
	earlier := m.page(number)
	isNew := func(next exchange) bool {
		_, isKnown := earlier.answers[next.digest]
		return !isKnown
	}
	if earlier.answers != nil && !slices.ContainsFunc(exchanges, isNew) {
		return
	}
	if len(earlier.answers)+len(exchanges) > maxAnswers || !stamp.AllCurrent(earlier.inputs) {
		earlier = page{}
	}
	// The earlier answers may depend on more files, such as a part of zod that this run has not needed.
	var all inputList
	for _, input := range slices.Concat(inputs, earlier.inputs) {
		all.depend(input)
	}
	written := page{inputs: all.inputs, answers: map[string]string{}, cubes: slices.Clone(earlier.cubes)}
	maps.Copy(written.answers, earlier.answers)
	for _, next := range exchanges {
		written.answers[next.digest] = next.answer
		written.cubes = append(written.cubes, next.question.cubes...)
	}
	slices.Sort(written.cubes)
	written.cubes = slices.Compact(written.cubes)
	m.pageFile(number).Write(codec.Write(m.walkPage(number, &written)))
}
