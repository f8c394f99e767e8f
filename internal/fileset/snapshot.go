package fileset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"iter"
	"os"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"nopy/internal/parallel"
	"nopy/internal/stamp"
)

// File is one file of a snapshot.
type File struct {
	Name string
	// Stamp is zero if the file was so new that a later edit might not change it.
	Stamp stamp.Stamp
	// Sum covers the content, and whether the file can be executed.
	Sum string
	// IsSpecial marks what has no content: an empty folder, a dangling link, or a folder's further name. Sum describes it.
	IsSpecial bool
	// Written marks a product that its task has written, and not just found there. It stays for as long as the content does.
	Written bool
}

// IsEmptyFolder reports whether the entry is one.
func (f File) IsEmptyFolder() bool { return f.IsSpecial && f.Sum == emptyFolder }

// Snapshot is the state of some files, sorted by name.
type Snapshot []File

// Stamp fills in the stamps of files that were just matched.
func (t *Tree) Stamp(files Snapshot) {
	parallel.Each(len(files), 128, func(i int) {
		if !files[i].IsSpecial {
			files[i].Stamp = stamp.Of(t.Path(files[i].Name))
		}
	})
}

// Read fills in their stamps and sums. It reads only the files whose stamps differ from those of an earlier snapshot.
func (t *Tree) Read(ctx context.Context, files, earlier Snapshot) error {
	started := time.Now()
	t.Stamp(files)
	var unread []int
	for i, file := range files {
		switch known := earlier.find(file.Name, i); {
		case file.IsSpecial:
			files[i].Written = known.Written && known.Sum == file.Sum
		case known.Stamp == file.Stamp && known.Stamp != (stamp.Stamp{}):
			files[i] = known
		default:
			unread = append(unread, i)
		}
	}
	problems := make([]error, len(unread))
	parallel.Each(len(unread), 1, func(i int) {
		if ctx.Err() != nil {
			return
		}
		file := &files[unread[i]]
		known := earlier.Find(file.Name)
		file.Sum, problems[i] = sum(ctx, t.Path(file.Name))
		file.Written = known.Written && known.Sum == file.Sum
		if !file.Stamp.Settled(started) {
			file.Stamp = stamp.Stamp{}
		}
	})
	return cmp.Or(context.Cause(ctx), cmp.Or(problems...))
}

// Sort puts the files in order again, after their names have changed.
func (s Snapshot) Sort() {
	slices.SortFunc(s, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
}

// Find returns the file of that name, or the zero File.
func (s Snapshot) Find(name string) File { return s.find(name, len(s)) }

// Below returns the files in a folder, at any depth.
func (s Snapshot) Below(folder string) Snapshot {
	from := func(name string) int { return sort.Search(len(s), func(i int) bool { return s[i].Name >= name }) }
	return s[from(folder+"/"):from(folder+"0")] // 0 comes next after the slash
}

// Without returns the files whose names the others lack. It may return the snapshot itself.
func (s Snapshot) Without(others Snapshot) Snapshot {
	if !slices.ContainsFunc(others, func(other File) bool { return s.Find(other.Name).Name != "" }) {
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), func(file File) bool { return others.Find(file.Name).Name != "" })
}

// find looks first at the position where the file most likely is.
func (s Snapshot) find(name string, likely int) File {
	if likely < len(s) && s[likely].Name == name {
		return s[likely]
	}
	if i, found := slices.BinarySearchFunc(s, name, func(file File, name string) int { return strings.Compare(file.Name, name) }); found {
		return s[i]
	}
	return File{}
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// contextReader stops reading when its context ends. It also hides the file's WriteTo, which would ignore the shared buffer.
type contextReader struct {
	ctx  context.Context
	file *os.File
}

func (s contextReader) Read(buffer []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.file.Read(buffer)
}

func sum(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	digest, buffer := sha256.New(), buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	digest.Write([]byte{byte(info.Mode() & 0o100)})
	_, err = io.CopyBuffer(digest, contextReader{ctx, file}, buffer[:])
	return string(digest.Sum(nil)[:16]), err
}

// Differences yields the name of each file that is not as in an earlier snapshot, and words that say how.
func (s Snapshot) Differences(earlier Snapshot) iter.Seq2[string, string] {
	return func(yield func(name, how string) bool) {
		for i, file := range s {
			how := ""
			switch known := earlier.find(file.Name, i); {
			case known.Name == "":
				how = "is new"
			case known.Sum != file.Sum:
				how = "has changed"
			}
			if how != "" && !yield(file.Name, how) {
				return
			}
		}
		for i, known := range earlier {
			if s.find(known.Name, i).Name == "" && !yield(known.Name, "is gone") {
				return
			}
		}
	}
}

// Difference says how the files differ from an earlier snapshot, or is "" if they do not.
func (s Snapshot) Difference(earlier Snapshot) string {
	for name, how := range s.Differences(earlier) {
		return name + " " + how
	}
	return ""
}
