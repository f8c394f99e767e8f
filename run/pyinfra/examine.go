package pyinfra

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nopy/internal/stamp"
)

// The tests run the worker and the library on oldestPyinfra and on the pinned one, whose patch releases count as well.
const (
	oldestPyinfra = "3.1.1"
	oldestPython  = "3.10"
)

//go:embed examine.py
var examineProgram string

// Report is what an installation's Python says of it.
type Report struct {
	// Pyinfra and Python are versions.
	Pyinfra, Python string
	// Fault is the error with which pyinfra fails to load, if it does.
	Fault string
	// Folders are those in which its packages are installed.
	Folders []string
}

// Examine loads an installation's pyinfra. The report is kept until a package is installed beside it or taken away.
func (m Machine) Examine(ctx context.Context, installation *Installation) (Report, error) {
	var kept struct {
		Report
		Stamps []stamp.File
	}
	pythonSettings := slices.DeleteFunc(slices.Clone(m.Env), func(entry string) bool { return !strings.HasPrefix(entry, "PYTHON") })
	file := m.Cache.File("examined", slices.Concat([]string{installation.Python}, installation.Path, pythonSettings)...)
	if json.Unmarshal(file.Read(), &kept) == nil && stamp.AllCurrent(kept.Stamps) {
		return kept.Report, nil
	}
	var report Report
	if err := m.probe(ctx, &report, installation.Python, installation.arguments(examineProgram)...); err != nil {
		return report, err
	}
	if report.Fault != "" { // its cause may be mended where no stamp shows it
		return report, nil
	}
	kept.Report, kept.Stamps = report, nil
	for _, path := range slices.Concat([]string{installation.Python}, report.Folders) {
		kept.Stamps = append(kept.Stamps, stamp.Take(path))
	}
	text, _ := json.Marshal(kept) // it holds only plain data
	file.Write(text)
	return report, nil
}

// probe runs a program that prints "nopy-probe" and a JSON document, among whatever else.
func (m Machine) probe(ctx context.Context, answer any, program string, arguments ...string) error {
	output, err := m.command(ctx, program, arguments...).CombinedOutput()
	_, document, _ := strings.Cut(string(output), "nopy-probe ")
	if err == nil && json.NewDecoder(strings.NewReader(document)).Decode(answer) == nil {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("does not start as pyinfra 3: %s", cmp.Or(lines[len(lines)-1], cmp.Or(err, errors.New("it prints nothing")).Error()))
}

// Unsupported says why the worker cannot run on the installation, as the rest of a sentence about it. It is nil if it can.
func (r Report) Unsupported() error {
	newest := numbers(pin.FindString(requirements))[:2]
	isTested := !isOlder(r.Pyinfra, oldestPyinfra) && slices.Compare(numbers(r.Pyinfra)[:2], newest) <= 0
	switch {
	case r.Pyinfra != "" && !isTested:
		return fmt.Errorf("is pyinfra %s, and nopy is tested with %s to %d.%d.x", r.Pyinfra, oldestPyinfra, newest[0], newest[1])
	case isOlder(r.Python, oldestPython):
		return fmt.Errorf("runs on Python %s, and nopy needs %s or later", r.Python, oldestPython)
	case r.Fault != "":
		return fmt.Errorf("does not load: %s", r.Fault)
	}
	return nil
}

func isOlder(version, other string) bool { return slices.Compare(numbers(version), numbers(other)) < 0 }

// numbers returns the major, minor and patch number of the first version in a text. One that is missing is 0.
func numbers(text string) []int {
	found := make([]int, 3)
	for i, part := range strings.Split(regexp.MustCompile(`\d+(\.\d+){0,2}`).FindString(text), ".") {
		found[i], _ = strconv.Atoi(part)
	}
	return found
}
