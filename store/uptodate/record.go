package uptodate

import (
	"os"
	"path/filepath"
	"slices"

	"nopy/internal/codec"
	"nopy/internal/fileset"
	"nopy/model/plan"
	"nopy/run/fingerprint"
	"nopy/store"
)

// format is part of each record's checksum, so that a record of another format counts as lost.
const format = "tasks 2"

// record is a task with all that it depends on, at one moment.
type record struct {
	script, values string
	environment    fingerprint.Environment
	supplies       []supply
	fingerprint.Declared
}

func (r record) hasStampsOf(other record) bool {
	return slices.Equal(r.Sources, other.Sources) && slices.Equal(r.Generated, other.Generated)
}

func (r *record) walk(w codec.Walker) {
	codec.Text(w, &r.script)
	codec.Text(w, &r.values)
	codec.List(w, &r.environment, func(w codec.Walker, setting *fingerprint.Setting) {
		codec.Text(w, &setting.Name)
		codec.Text(w, &setting.Digest)
	})
	codec.List(w, &r.supplies, func(w codec.Walker, supplied *supply) { codec.Text(w, &supplied.digest) })
	for _, files := range []*fileset.Snapshot{&r.Sources, &r.Generated} {
		codec.List(w, files, func(w codec.Walker, file *fileset.File) {
			codec.Text(w, &file.Name)
			codec.Text(w, &file.Sum)
			w.Stamp(&file.Stamp)
			w.Flags(&file.IsSpecial, &file.Written)
		})
	}
}

// save returns no error: a record that is lost or cut short only costs a run.
func (r *record) save(path string) {
	_ = os.WriteFile(path, codec.Seal(format, codec.Write(r.walk)), 0o600)
}

func readRecord(path string) (r record, lost bool) {
	sealed, _ := os.ReadFile(path) // what cannot be read has no seal
	body := codec.Unseal(format, sealed)
	if body != nil {
		codec.Read(body, r.walk)
	}
	return r, body == nil
}

// recordPath gives each set of values its own record only if the task has products, which show when another set has run since.
// A task without products has one record, which each run replaces.
func recordPath(step *plan.Step, values string) string {
	if step.Files.Generates == nil {
		return pathOf(step, fingerprint.Short(step.Cube.NameInFolder(), 16))
	}
	return pathOf(step, values)
}

const recordsFolder = "tasks"

// makeRecordsFolder reports whether the folder exists now. Without it, the task only runs more often.
func makeRecordsFolder(step *plan.Step) bool {
	return store.MakeState(step.Cube.Dir, recordsFolder) == nil
}

func pathOf(step *plan.Step, name string) string {
	return filepath.Join(step.Cube.Dir, store.StateName, recordsFolder, name)
}
