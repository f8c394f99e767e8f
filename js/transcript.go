package js

import (
	"crypto/sha256"
	"maps"
	"os"
	"slices"
	"time"

	"nopy/internal/cache"
	"nopy/internal/codec"
	"nopy/internal/stamp"
	"nopy/model/vars"
)

// A manifest that has seen nothing but its own files gives the same answers to the same series of questions. So the
// cache keeps a transcript of them, and a manifest is compiled and run only at the first question that is new.
// An answer is filed under all the questions so far, which makes this hold for a manifest that keeps state too.

// The bounds of a transcript: the questions of one run, the answers of all runs, and the size of one exchange.
const (
	longestSeries   = 1024
	mostAnswers     = 2 * longestSeries
	largestExchange = 16 << 10
)

type transcript struct {
	// inputs are the files that the answers rest on, and answers those of earlier runs.
	inputs  []stamp.File
	answers map[string]string
	// series stands for this run's questions so far, and exchanges lists them while they can be kept.
	series    string
	exchanges []exchange
	ended     bool
	// unasked holds the questions that were answered before the manifest was evaluated.
	unasked []func() error
}

type exchange struct{ series, question, answer string }

func (e *Engine) transcriptFile(path string) cache.File {
	// A date's local fields depend on the time zone, though no clock is read.
	return cache.Dir(e.options.CacheDir).File("answers", path, os.Getenv("TZ"))
}

// recall returns the manifest as its transcript has it, or nil.
func (e *Engine) recall(path string) *Manifest {
	return e.recalled.get(path, func() *Manifest {
		if e.options.HoldsSecret == nil {
			return nil
		}
		data := e.transcriptFile(path).Read()
		if data == nil {
			return nil
		}
		m := &Manifest{Path: path, engine: e}
		if codec.Read(data, m.walkTranscript); slices.ContainsFunc(m.transcript.inputs, func(input stamp.File) bool { return e.stampOf(input.Path) != input }) {
			return nil
		}
		return m
	})
}

func (e *Engine) stampOf(path string) stamp.File {
	return e.stamps.get(path, func() stamp.File { return stamp.Take(path) })
}

// ask answers a question from the transcript, or else from the manifest. walk visits the parts of the answer.
func ask[T any](m *Manifest, question func(codec.Walker), walk func(codec.Walker, *T), live func() (T, error)) (answer T, err error) {
	t := &m.transcript
	if t.ended {
		return live()
	}
	asked := string(codec.Write(question))
	sum := sha256.Sum256([]byte(t.series + asked))
	t.series = string(sum[:16])
	known, isKnown := t.answers[t.series]
	if isKnown && m.loaded == nil {
		t.unasked = append(t.unasked, func() error { _, err := live(); return err })
		codec.Read([]byte(known), func(w codec.Walker) { walk(w, &answer) })
	} else if answer, err = live(); err == nil {
		known = string(codec.Write(func(w codec.Walker) { walk(w, &answer) }))
	}
	if t.ended = t.ended || err != nil || !m.isPure() || len(t.exchanges) == longestSeries || len(asked)+len(known) > largestExchange; !t.ended {
		t.exchanges = append(t.exchanges, exchange{t.series, asked, known})
	}
	return answer, err
}

// query is ask for a call into the realm, whose activity and values tell it from any other.
func query[T any](m *Manifest, activity string, values vars.Values, walk func(codec.Walker, *T), work func(*definition) T) (T, error) {
	return ask(m, func(w codec.Walker) {
		codec.Text(w, &activity)
		codec.Map(w, &values)
	}, walk, func() (T, error) { return run(m, activity, work) })
}

func (m *Manifest) isPure() bool {
	return m.loaded == nil || !m.script.volatile && !m.loaded.volatile && !m.loaded.impure
}

// catchUp evaluates a recalled manifest, and brings it to where the transcript's answers have left off.
func (m *Manifest) catchUp() (err error) {
	if m.script, err = m.engine.script(m.Path); err != nil {
		return err
	}
	if err := m.evaluate(); err != nil {
		return err
	}
	unasked := m.transcript.unasked
	m.transcript.unasked = nil
	for _, repeat := range unasked {
		if err := repeat(); err != nil {
			return err
		}
	}
	return nil
}

// Remember writes down what the manifests have answered so far, up to the first exchange with a secret in it.
// Call it once every secret of the plan is known.
func (e *Engine) Remember() {
	for _, entry := range e.manifests.entries.Range {
		if m, err := entry.(func() outcome[*Manifest])().unpack(); err == nil && m.loaded != nil && m.pureOnLoading && e.options.HoldsSecret != nil {
			m.remember(e.started)
		}
	}
}

func (m *Manifest) remember(started time.Time) {
	e, t := m.engine, &m.transcript
	inputs := slices.Clone(m.script.inputs)
	if m.script.packages != nil {
		inputs = append(inputs, e.bundledFiles()...)
	}
	if slices.ContainsFunc(inputs, func(input stamp.File) bool { return !input.Stamp.Settled(started) }) {
		return
	}
	// The earlier answers may rest on more files, such as a part of zod that this run has not needed.
	if len(t.answers)+len(t.exchanges) > mostAnswers || slices.ContainsFunc(t.inputs, func(input stamp.File) bool { return !input.Current() }) {
		t.answers, t.inputs = nil, nil
	}
	t.inputs = slices.Concat(inputs, slices.DeleteFunc(t.inputs, func(input stamp.File) bool { return slices.Contains(inputs, input) }))
	answers := map[string]string{}
	maps.Copy(answers, t.answers)
	for _, next := range t.exchanges {
		if e.options.HoldsSecret(next.question + next.answer) {
			break
		}
		answers[next.series] = next.answer
	}
	if t.answers != nil && len(answers) == len(t.answers) || e.options.HoldsSecret(string(codec.Write(m.walkOutline))) {
		return
	}
	t.answers = answers
	e.transcriptFile(m.Path).Write(codec.Write(m.walkTranscript))
}
