// Package secret keeps secrets out of sight: it masks them by value, in whole
// texts and in streams.
package secret

import (
	"io"
	"slices"
	"strings"
	"sync"
	"unicode"

	"nopy/model/vars"
)

// Mask is shown in place of a secret.
const Mask = "********"

// Masker hides every secret that it was told of. It is safe for concurrent use.
type Masker struct {
	mutex sync.RWMutex
	known map[string]bool
	// starts has a bit for each pair of bytes that a spelling can begin with,
	// so most of a text is passed over at one table look-up a byte.
	starts bitSet
	// heads does the same for a hash of the first four bytes, and shortStarts for the spellings that have fewer.
	heads, shortStarts bitSet
	byStart            [256]*[256][]family
	singles            [256]bool
}

// NewMasker returns a Masker that knows no secret yet.
func NewMasker() *Masker {
	return &Masker{known: map[string]bool{}}
}

// IsEmpty reports whether there is nothing to mask so far.
func (m *Masker) IsEmpty() bool {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	return len(m.known) == 0
}

// Add makes a text secret.
func (m *Masker) Add(secret string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if secret == "" || m.known[secret] {
		return
	}
	m.known[secret] = true
	for _, spelling := range spellings(secret) {
		first := uint16(spelling[0]) << 8
		if len(spelling) == 1 {
			m.singles[spelling[0]] = true
			for second := range uint16(256) {
				m.starts.add(first | second)
				m.shortStarts.add(first | second)
			}
			continue
		}
		m.starts.add(startOf(spelling))
		if len(spelling) < headSize {
			m.shortStarts.add(startOf(spelling))
		} else {
			m.heads.add(headOf(spelling))
		}
		m.file(spelling)
	}
}

// family holds the spellings that begin alike, so that one comparison rules them all out.
type family struct {
	head      string
	spellings []string
}

func (m *Masker) file(spelling string) {
	if m.byStart[spelling[0]] == nil {
		m.byStart[spelling[0]] = new([256][]family)
	}
	families := &m.byStart[spelling[0]][spelling[1]]
	head := spelling[:min(len(spelling), headSize)]
	i := slices.IndexFunc(*families, func(f family) bool { return f.head == head })
	if i < 0 {
		i = len(*families)
		*families = append(*families, family{head: head})
	}
	(*families)[i].spellings = append((*families)[i].spellings, spelling)
}

type bitSet [1 << 16 / 64]uint64

func (s *bitSet) add(n uint16)      { s[n/64] |= 1 << (n % 64) }
func (s *bitSet) has(n uint16) bool { return s[n/64]&(1<<(n%64)) != 0 }

const headSize = 4

func startOf(text string) uint16 { return uint16(text[0])<<8 | uint16(text[1]) }

func headOf(text string) uint16 {
	const spread = 0x9e3779b1
	return uint16((uint32(startOf(text))<<16 | uint32(startOf(text[2:]))) * spread >> 16)
}

// skip returns the first place from i on at which a spelling may begin.
func (m *Masker) skip(text string, i int) int {
	for ; i+headSize <= len(text); i++ {
		if start := uint16(text[i])<<8 | uint16(text[i+1]); m.starts.has(start) && (m.heads.has(headOf(text[i:])) || m.shortStarts.has(start)) {
			break
		}
	}
	return i
}

// AddValue makes every string and number within a value secret, and each key that is no mere label.
func (m *Masker) AddValue(value vars.Value) {
	leaves, keys := value.Parts()
	for _, leaf := range append(leaves, slices.DeleteFunc(keys, isLabel)...) {
		m.Add(leaf)
	}
}

func isLabel(key string) bool {
	return len(key) < 4 || len(key) <= 16 && !strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '-' })
}

// Holds reports whether a secret is within the value. One shorter than atLeast
// bytes, or within a number, counts only where it is the whole of it.
func (m *Masker) Holds(value vars.Value, atLeast int) bool {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	if len(m.known) == 0 {
		return false
	}
	for _, leaf := range slices.Concat(value.Parts()) {
		if m.known[leaf] {
			return true
		}
		for i := 0; leaf != string(value) && i < len(leaf); i++ {
			if length, _ := m.matchAt(leaf[i:]); length >= atLeast {
				return true
			}
		}
	}
	return false
}

// matchAt returns the length of the longest spelling that text begins with,
// and whether more text could complete a longer one.
func (m *Masker) matchAt(text string) (length int, open bool) {
	if m.singles[text[0]] {
		length = 1
	}
	bySecond := m.byStart[text[0]]
	if bySecond == nil || len(text) == 1 {
		return length, bySecond != nil
	}
	for _, candidates := range bySecond[text[1]] {
		if len(text) >= len(candidates.head) && !strings.HasPrefix(text, candidates.head) {
			continue
		}
		for _, spelling := range candidates.spellings {
			if strings.HasPrefix(text, spelling) {
				length = max(length, len(spelling))
			} else if len(text) < len(spelling) && strings.HasPrefix(spelling, text) {
				open = true
			}
		}
	}
	return length, open
}

// Text returns text with every secret masked.
func (m *Masker) Text(text string) string {
	masked, _, _ := m.mask(text, 0, true)
	return masked
}

// mask hides the union of all matches, so that overlapping secrets leave no
// piece showing. The first hidden bytes of text belong to a mask already
// written. Unless the text is final, it stops where a secret may have begun,
// and returns the rest with the number of its bytes that are already hidden.
func (m *Masker) mask(text string, hidden int, final bool) (masked, rest string, restHidden int) {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	if len(m.known) == 0 {
		return text, "", 0
	}
	var out strings.Builder
	i := 0
	for ; i < len(text); i++ {
		i = m.skip(text, i)
		length, open := m.matchAt(text[i:])
		if open && !final {
			break
		}
		if length == 0 {
			continue
		}
		if i >= hidden {
			out.WriteString(text[hidden:i])
			out.WriteString(Mask)
		}
		hidden = max(hidden, i+length)
	}
	if out.Len() == 0 {
		return text[min(hidden, i):i], text[i:], max(0, hidden-i)
	}
	out.WriteString(text[min(hidden, i):i])
	return out.String(), text[i:], max(0, hidden-i)
}

// Writer masks a stream, wherever its writes are cut.
func (m *Masker) Writer(out io.Writer) *Stream { return &Stream{masker: m, out: out} }

// Stream is a writer that masks.
type Stream struct {
	// Changed is true once what it has written differs from what it was given.
	Changed bool

	masker *Masker
	out    io.Writer
	rest   string
	hidden int
}

func (s *Stream) Write(data []byte) (int, error) { return len(data), s.pass(string(data), false) }

// Close writes what was held back.
func (s *Stream) Close() error { return s.pass("", true) }

func (s *Stream) pass(text string, final bool) error {
	given := s.rest + text
	text, s.rest, s.hidden = s.masker.mask(given, s.hidden, final)
	s.Changed = s.Changed || text != given[:len(given)-len(s.rest)]
	_, err := io.WriteString(s.out, text)
	return err
}

// Split cuts a text into what is secret and what is not. The parts at odd positions are the secret ones.
func (m *Masker) Split(text string) (parts []string) {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	done, secretEnd := 0, 0
	for i := range len(text) {
		length, _ := m.matchAt(text[i:])
		if length == 0 {
			continue
		}
		if len(parts) == 0 || i > secretEnd {
			parts = append(parts, text[secretEnd:i], "")
			done = i
		}
		secretEnd = max(secretEnd, i+length)
		parts[len(parts)-1] = text[done:secretEnd]
	}
	return append(parts, text[secretEnd:])
}
