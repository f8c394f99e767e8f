package uptodate

import (
	"os"
	"slices"

	"nopy/internal/codec"
	"nopy/internal/fileset"
)

// format is part of each record's checksum, so that a record of another format counts as lost.
const format = "tasks 1"

// record is a task with its files, at one moment.
type record struct {
	script             string
	sources, generated fileset.Snapshot
}

func (r record) equal(other record) bool {
	return slices.Equal(r.sources, other.sources) && slices.Equal(r.generated, other.generated)
}

func (r record) digest() string {
	var out codec.Encoder
	for _, files := range []fileset.Snapshot{r.sources, r.generated} {
		for _, file := range files {
			out.Text(file.Name, file.Sum)
		}
	}
	return short(string(out))
}

// save returns no error: a record that is lost or cut short only costs a run.
func (e *examination) save() {
	var out codec.Encoder
	out.Text(e.now.script)
	for _, files := range []fileset.Snapshot{e.now.sources, e.now.generated} {
		out.Count(len(files))
		for _, file := range files {
			out.Text(file.Name, file.Sum)
			out.Stamp(file.Stamp)
		}
	}
	_ = os.WriteFile(e.path, codec.Seal(format, out), 0o600)
}

func readRecord(path string) (r record, lost bool) {
	sealed, _ := os.ReadFile(path) // what cannot be read has no seal
	in := codec.Decoder{Data: codec.Unseal(format, sealed)}
	if in.Data == nil {
		return r, true
	}
	r.script = in.Text()
	for _, files := range []*fileset.Snapshot{&r.sources, &r.generated} {
		*files = make(fileset.Snapshot, in.Count())
		for i := range *files {
			(*files)[i] = fileset.File{Name: in.Text(), Sum: in.Text(), Stamp: in.Stamp()}
		}
	}
	return r, false
}
