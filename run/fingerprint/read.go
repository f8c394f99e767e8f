package fingerprint

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"nopy/internal/stamp"
	"nopy/model/plan"
	"nopy/run"
)

// unsure is the digest of files that have changed since the step read them. No later one equals it.
const unsure = "unsure "

// OfRead returns a digest of what a step has just read, and the names by which to find those files again.
// A name starts from the project's folder where it can, so that the project may move.
func (h *Hasher) OfRead(step *plan.Step, read run.Reading) (digest string, names []string) {
	byName := make(run.Reading, len(read))
	for path, when := range read {
		if strings.HasPrefix(path+"/", h.Dir+"/") {
			path = "." + path[len(h.Dir):]
		}
		byName[path] = when
	}
	names = slices.Sorted(maps.Keys(byName))
	return h.ofNames(step, names, byName), names
}

// ofNames covers a file's mode and content, the names in a folder, and all below a name that ends in a slash.
func (h *Hasher) ofNames(step *plan.Step, names []string, read run.Reading) string {
	r := &reader{Hasher: h, left: fullBudget, began: time.Now()}
	digest, mayBeSecret := sha256.New(), false
	for _, name := range names {
		path := h.pathOf(name)
		r.readAt = read[name]
		r.isUnsure = r.isUnsure || strings.ContainsRune(name, utf8.RuneError) // its real name was lost on the way
		fmt.Fprintf(digest, "%q\n", name)
		h.visit(path, func(path string, info fs.FileInfo) { r.describe(digest, path, info) })
		isCode := strings.HasSuffix(path, ".py") || step.Cube.Task == nil && strings.HasPrefix(path+"/", step.Cube.Dir+"/")
		mayBeSecret = mayBeSecret || !isCode
	}
	sum := finish(digest, "")
	if mayBeSecret { // a file may hold no more than a password
		sum = h.Keyed(sum)
	}
	if r.isUnsure {
		return unsure + sum
	}
	return sum
}

func (h *Hasher) pathOf(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return h.Dir + strings.TrimPrefix(name, ".")
}

// visit is called for a path that exists, and for all below one that ends in a slash.
func (h *Hasher) visit(path string, each func(string, fs.FileInfo)) {
	if root, isTree := strings.CutSuffix(path, "/"); isTree {
		h.walk(root, nil, map[stamp.Stamp]bool{}, each)
	} else if info, err := os.Stat(path); err == nil {
		each(path, info)
	}
}

// LastChange returns the stamp of whichever has changed last of the files that OfRead named.
func (h *Hasher) LastChange(names []string) (last stamp.Stamp) {
	for _, name := range names {
		changes := []stamp.Stamp{stamp.OfNearest(h.pathOf(name))}
		h.visit(h.pathOf(name), func(path string, _ fs.FileInfo) { changes = append(changes, stamp.Of(path)) })
		last = slices.MaxFunc(append(changes, last), func(a, b stamp.Stamp) int { return cmp.Compare(a.Changed, b.Changed) })
	}
	return last
}

// reader describes the files of one digest.
type reader struct {
	*Hasher
	left  budget
	began time.Time
	// readAt is when the step read the file at hand, or zero.
	readAt   int64
	isUnsure bool
}

func (r *reader) describe(to io.Writer, path string, info fs.FileInfo) {
	fmt.Fprintf(to, "%o ", info.Mode())
	switch {
	case info.IsDir():
		for _, entry := range r.list(path) {
			fmt.Fprintf(to, "%q %o ", entry.Name(), entry.Type())
			if entry.Type() == fs.ModeSymlink {
				target, _ := os.Readlink(path + "/" + entry.Name()) // one that is gone has none
				fmt.Fprintf(to, "%q ", target)
			}
		}
	case !info.Mode().IsRegular():
		return
	case r.left.spend(info.Size()):
		fmt.Fprintln(to, r.contentOf(path))
	default:
		fmt.Fprintln(to, stamp.Of(path))
	}
	if r.readAt != 0 {
		changed := stamp.Of(path).Changed
		r.isUnsure = r.isUnsure || changed > r.readAt && changed <= time.Now().UnixNano() // the clock may have been set back
	}
}

// contentOf reads a file once, however many hosts get it.
func (r *reader) contentOf(path string) string {
	file := stamp.Take(path)
	if stored, known := r.sums.Load(file); known {
		return stored.(string)
	}
	content, _ := os.ReadFile(path) // what cannot be read cannot be deployed either
	sum := plain(string(content))
	if file.Stamp.Settled(r.began) {
		r.sums.Store(file, sum)
	}
	return sum
}
