// Command bench times whole processes of nopy and its peers side by side, checks
// what each run produced, and prints the figures as Markdown. Start it through
// bench/run, which installs the peers. It reads /proc, so it needs Linux.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

type options struct {
	nopy, zod, keep string
	repeats         int
	small, hold     bool
}

func main() {
	var o options
	flag.StringVar(&o.nopy, "nopy", "", "the `binary` to measure")
	flag.StringVar(&o.zod, "zod", "", "a `folder` with the zod package")
	flag.IntVar(&o.repeats, "n", 0, "`runs` of each command (default: many for quick rows, few for slow ones)")
	flag.BoolVar(&o.small, "small", false, "shrink every row, to see that it works; no target is judged")
	flag.StringVar(&o.keep, "keep", "", "generate the projects in this `folder`, leave them there and print their commands")
	flag.BoolVar(&o.hold, "hold", false, "do not measure: print a row's commands and keep its server up until Ctrl-C")
	flag.Usage = usage
	flag.Parse()
	selected, err := selectRows(flag.Args())
	if err == nil && (o.repeats < 0 || o.hold && len(selected) > 1) {
		err = errors.New("-n cannot be negative, and -hold takes one row")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if err := run(o, selected); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "usage: bench/run [OPTION...] [ROW...]\n\nA failed command or a wrong result exits with 1; a missed target is only reported.\n\n")
	flag.PrintDefaults()
	fmt.Fprint(os.Stderr, "\nRows (\"plan\" selects every \"plan-\" row; \"system\" rows run only when named apart from the others, as root):\n")
	for _, r := range rows() {
		fmt.Fprintf(os.Stderr, "  %-14s %s\n", r.name, r.work)
	}
}

func selectRows(names []string) ([]row, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(rows(), func(r row) bool { return r.needsDisposableHost() }), nil
	}
	var selected []row
	for _, name := range names {
		matches := slices.DeleteFunc(rows(), func(r row) bool { return !strings.HasPrefix(r.name+"-", name+"-") })
		if len(matches) == 0 {
			return nil, fmt.Errorf("no row is named %q\nbench/run -h lists the rows; options go before them", name)
		}
		selected = append(selected, matches...)
	}
	return selected, nil
}

func run(o options, selected []row) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	syscall.Umask(0o022) // the expected modes depend on it
	tools, err := findTools(o.nopy)
	if err != nil {
		return err
	}
	var outcomes []outcome
	var failures []error
	for _, r := range selected {
		fmt.Fprintf(os.Stderr, "== %s: %s\n", r.name, r.work)
		result, err := runRow(ctx, o, tools, r)
		if err != nil {
			failures = append(failures, fmt.Errorf("row %s failed: %w", r.name, err))
		} else {
			outcomes = append(outcomes, result)
		}
		if ctx.Err() != nil {
			break
		}
	}
	if len(outcomes) > 0 && !o.hold {
		report(os.Stdout, outcomes, tools, o.small)
	}
	return errors.Join(failures...)
}

func runRow(ctx context.Context, o options, tools toolbox, r row) (outcome, error) {
	w, err := newWorkspace(o, tools, r.name)
	if err != nil {
		return outcome{}, err
	}
	defer w.close()
	t := r.prepare(w)
	if w.err != nil {
		return outcome{}, w.err
	}
	if o.keep != "" || o.hold {
		fmt.Fprintf(os.Stderr, "# In a shell of its own. The cache is in %s.\n%s\n", filepath.Join(w.dir, "cache"), w.commands(t.runners))
	}
	if err := t.warmUp(ctx, w); err != nil {
		return outcome{}, err
	}
	if o.hold {
		fmt.Fprintln(os.Stderr, "# Ready. Ctrl-C ends this.")
		<-ctx.Done()
		return outcome{}, nil
	}
	if o.small {
		r.repeats = 1
	}
	if err := t.measure(ctx, w, cmp.Or(o.repeats, r.repeats)); err != nil {
		return outcome{}, err
	}
	return outcome{r, t}, nil
}
