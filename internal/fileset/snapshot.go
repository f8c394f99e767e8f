package fileset

import (
	"crypto/sha256"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"nopy/internal/parallel"
	"nopy/internal/stamp"
)

// File is one file of a snapshot.
type File struct {
	Name string
	// Stamp is zero where it could not show a later edit.
	Stamp stamp.Stamp
	// Sum covers the content, and whether the file can be executed.
	Sum string
}

// Snapshot is the state of some files, sorted by name.
type Snapshot []File

// Snapshot reads only the files whose stamps differ from those of an earlier one.
func (t *Tree) Snapshot(names []string, earlier Snapshot) (Snapshot, error) {
	files, started := make(Snapshot, len(names)), time.Now()
	parallel.Each(len(names), 128, func(i int) { files[i] = File{Name: names[i], Stamp: stamp.Of(t.Path(names[i]))} })
	var unread []*File
	for i := range files {
		if known := earlier.find(names[i], i); known.Stamp == files[i].Stamp && known.Stamp != (stamp.Stamp{}) {
			files[i].Sum = known.Sum
		} else {
			unread = append(unread, &files[i])
		}
	}
	problems := make([]error, len(unread))
	parallel.Each(len(unread), 1, func(i int) {
		file := unread[i]
		if file.Sum, problems[i] = sum(t.Path(file.Name)); !file.Stamp.Settled(started) {
			file.Stamp = stamp.Stamp{}
		}
	})
	return files, errors.Join(problems...)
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

func sum(path string) (string, error) {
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
	_, err = io.CopyBuffer(digest, struct{ io.Reader }{file}, buffer[:]) // a bare file would copy through a buffer of its own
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
