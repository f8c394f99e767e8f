package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"nopy/internal/pipe"
	"nopy/run"
)

// output is the file that holds the start and the end of what one step printed.
type output struct {
	pipe.Ends
	file *os.File
	err  error
	// size counts the bytes that the file should have.
	size int64
}

func outputPath(runDir string, position int) string {
	return filepath.Join(runDir, strconv.Itoa(position+1)+".log")
}

func createOutput(path string) *output {
	o := &output{}
	o.file, o.err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	o.To = pipe.Func(o.store)
	return o
}

func (o *output) store(text []byte) {
	o.size += int64(len(text))
	if o.err == nil {
		_, o.err = o.file.Write(text)
	}
}

func (o *output) close() error { return cmp.Or(o.Close(), o.err, o.file.Close()) }

// Output returns what a step of a run has printed, as far as the journal has it. The error tells that some of it is lost.
func (f Folder) Output(r *Run, step StepState) ([]byte, error) {
	if step.OutputBytes == 0 && step.Status != run.Running {
		return nil, nil
	}
	path := outputPath(filepath.Join(f.runsDir(), r.ID), r.positions[step.ID])
	text, _ := os.ReadFile(path) // what cannot be read is too short
	if step.Status != run.Running && int64(len(text)) != step.OutputBytes {
		return text, fmt.Errorf("%s has %d of its %d bytes: the disk was full, or the file has been changed", path, len(text), step.OutputBytes)
	}
	return text, nil
}
