package uptodate

import (
	"os"
	"slices"

	"nopy/internal/codec"
	"nopy/internal/fileset"
	"nopy/run/fingerprint"
)

// format is part of each record's checksum, so that a record of another format counts as lost.
const format = "tasks 1"

// record is a task with its files, at one moment.
type record struct {
	script string
	fingerprint.Declared
}

func (r record) equal(other record) bool {
	return slices.Equal(r.Sources, other.Sources) && slices.Equal(r.Generated, other.Generated)
}

func (r *record) walk(w codec.Walker) {
	codec.Text(w, &r.script)
	for _, files := range []*fileset.Snapshot{&r.Sources, &r.Generated} {
		codec.List(w, files, func(w codec.Walker, file *fileset.File) {
			codec.Text(w, &file.Name)
			codec.Text(w, &file.Sum)
			w.Stamp(&file.Stamp)
		})
	}
}

// save returns no error: a record that is lost or cut short only costs a run.
func (e *examination) save() {
	_ = os.WriteFile(e.path, codec.Seal(format, codec.Write(e.now.walk)), 0o600)
}

func readRecord(path string) (r record, lost bool) {
	sealed, _ := os.ReadFile(path) // what cannot be read has no seal
	body := codec.Unseal(format, sealed)
	if body != nil {
		codec.Read(body, r.walk)
	}
	return r, body == nil
}
