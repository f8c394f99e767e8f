package pyinfra

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"nopy/internal/cache"
	"nopy/model/plan"
	"nopy/model/secret"
)

const memoryKind = "facts"

// Memory keeps the read-only facts that each step asked for, so that its next run can ask for them together.
// It keeps no answer, and no fact that may hold a secret.
type Memory struct {
	Cache  cache.Dir
	Masker *secret.Masker
}

// DeleteMemory deletes what a cache remembers of all projects' steps.
func DeleteMemory(dir cache.Dir) error { return dir.Remove(memoryKind) }

// storedFact is the command of a read-only fact, with its key. A nil one marks a command that the script ran between facts.
type storedFact struct {
	Key     string          `json:"key"`
	Command json.RawMessage `json:"command"`
}

// factWithArguments is a fact with what went into it: its paths, and its other arguments.
type factWithArguments struct {
	storedFact
	Paths, Texts []string
}

type memoryFile struct {
	// Script is the sum of the script that asked.
	Script string
	Facts  []*storedFact
}

func (m *Memory) file(step *plan.Step, check bool) cache.File {
	return m.Cache.File(memoryKind, slices.Concat([]string{step.Cube.Dir, step.Cube.ScriptFile, step.Host.Spec, fmt.Sprint(check)}, publicValues(step))...)
}

func publicValues(step *plan.Step) (values []string) {
	for _, variable := range step.Variables {
		if !variable.Secret {
			values = append(values, variable.Key+"="+string(variable.Value))
		}
	}
	return values
}

func scriptSum(step *plan.Step) string {
	script, _ := os.ReadFile(step.Cube.ScriptPath()) // a task may name a function instead
	return fmt.Sprintf("%x", sha256.Sum256(script))
}

// recall returns the facts of the step's last run with the same script and values.
func (m *Memory) recall(step *plan.Step, check bool) []*storedFact {
	var kept memoryFile
	if json.Unmarshal(m.file(step, check).Read(), &kept) != nil || kept.Script != scriptSum(step) {
		return nil
	}
	return kept.Facts
}

// keep replaces a step's facts. A script can encode a secret, or read one that nopy does not know of. So a fact is kept
// only if each word of its arguments is public already: in the code, or in the step's other values.
func (m *Memory) keep(step *plan.Step, check bool, pythonPath []string, facts []*factWithArguments) {
	words := sync.OnceValue(func() map[string]bool { return publicWords(step, pythonPath) })
	isUnknown := func(word string) bool { return !words()[word] }
	kept := memoryFile{Script: scriptSum(step)}
	for _, fact := range facts {
		if fact == nil {
			kept.Facts = append(kept.Facts, nil)
			continue
		}
		doubtful := fact.Texts
		if step.Cube.Source != nil && step.Cube.Source.Builtin { // the library sends each secret as input
			doubtful = nil
		} else if step.HasSecret() {
			doubtful = slices.Concat(fact.Texts, fact.Paths)
		}
		all := strings.Join(slices.Concat(fact.Texts, fact.Paths, []string{fact.Key}), "\n")
		if m.Masker.Text(all) == all && !slices.ContainsFunc(wordsIn(doubtful...), isUnknown) {
			kept.Facts = append(kept.Facts, &fact.storedFact)
		}
	}
	body, _ := json.Marshal(kept) // it was read from JSON
	m.file(step, check).Write(body)
}

var word = regexp.MustCompile(`[\pL\pN]+`)

func wordsIn(texts ...string) []string { return word.FindAllString(strings.Join(texts, " "), -1) }

// publicWords returns the words of a step's values that are not secret, of its host's name, of its cube's code and of the kit.
func publicWords(step *plan.Step, pythonPath []string) map[string]bool {
	texts := append(publicValues(step), step.Host.Spec)
	folders := []string{step.Cube.Dir}
	for _, folder := range pythonPath {
		folders = append(folders, filepath.Join(folder, "cubekit"))
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // what cannot be read vouches for nothing
		for _, entry := range entries {
			if path := filepath.Join(folder, entry.Name()); slices.Contains([]string{".py", ".sh"}, filepath.Ext(path)) {
				code, _ := os.ReadFile(path)
				texts = append(texts, string(code))
			}
		}
	}
	known := map[string]bool{}
	for _, found := range wordsIn(texts...) {
		known[found] = true
	}
	return known
}
