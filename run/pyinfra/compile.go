package pyinfra

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

//go:embed compile.py
var compileProgram string

// Compile reports the scripts that pyinfra's Python cannot compile. It runs none of them.
func (m Machine) Compile(ctx context.Context, installation *Installation, scripts []string) error {
	command := m.command(ctx, installation.Python, "-I", "-S", "-c", compileProgram)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(strings.Join(append(scripts, ""), "\x00")), &stderr
	output, err := command.Output()
	var faults []string
	if err == nil {
		err = json.Unmarshal(output, &faults)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s cannot compile the deploy scripts: %w\n%s\nrun `nopy doctor`", installation.Python, err, lastLines(stderr.Bytes()))
	}
	var problems []error
	for _, fault := range faults {
		problems = append(problems, fmt.Errorf("%s\nmend the script: it does not compile", fault))
	}
	return errors.Join(problems...)
}
