// Package values settles a cube's schema: it ranks what each source gives for a key (sources.go), asks a person
// for the rest (form.go), and has the schema parse the winners (parse.go). A value is then known, awaited or missing.
// What becomes known only in the deploy goes through the same schema again (late.go).
package values

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/config"
	"nopy/project/supply"
)

// Options are what holds for every step of a run.
type Options struct {
	Config  *config.Config
	Supply  *supply.Supply
	Masker  *secret.Masker
	Secrets Secrets
	// Overrides lists those that win first.
	Overrides []Override
	Prompter  Prompter
	// With Explains, defaults are evaluated even where another value wins. In a Removal no default can refer to an output.
	Explains, Replays, Removal bool
}

// Settler settles the steps of one run. It asks and fetches each thing only once.
type Settler struct {
	Options

	// began moves on by the time spent on prompts and secret sources.
	began time.Time
	forms map[*plan.Cube]map[string]*form
	// fetched holds the keys whose secret source has been read.
	fetched map[string]bool
	dotenv  map[string][]supply.Setting
	// groupData tells, by folder, whether it holds one of that name.
	groupData map[string]bool
	large     map[vars.Value]vars.Value
}

// NewSettler returns a settler that has asked and fetched nothing.
func NewSettler(options Options) *Settler {
	return &Settler{
		Options: options, began: time.Now(), forms: map[*plan.Cube]map[string]*form{}, fetched: map[string]bool{},
		groupData: map[string]bool{}, large: map[vars.Value]vars.Value{},
	}
}

// Fetched counts the secret sources that have been read.
func (s *Settler) Fetched() int { return len(s.fetched) }

// ActiveTime returns the time so far, less that spent on prompts and secret sources.
func (s *Settler) ActiveTime() time.Duration { return time.Since(s.began) }

// startWaiting counts time as waited, until the function that it returns is called.
func (s *Settler) startWaiting() (stop func()) {
	started := time.Now()
	return func() { s.began = s.began.Add(time.Since(started)) }
}

// HostSources is a host with what it adds to the sources.
type HostSources struct {
	host.Host
	// Env holds the values from its groups and from hostEnv.
	Env config.Env
	// UserSecrets holds the declared secrets that a person gave to any of its steps in the replayed run.
	UserSecrets map[string]bool
	// IsNew marks a host of a replay that the session does not know. Its records are what the recorded hosts share.
	IsNew bool
	// TemplateHost is the name of the recorded host whose steps a new one takes.
	TemplateHost string
}

// Request asks for the values of one step.
type Request struct {
	Cube     *plan.Cube
	Manifest *js.Manifest
	Host     *HostSources
	// Name is equal for the same step on different hosts, which share a form.
	Name string
	// Params come from the place PassedBy. Drawn has a key for each that came from the clock or from chance.
	Params   vars.Values
	PassedBy string
	Drawn    map[string]string
	// Record is nil unless a replayed session has the step. Dropped lists the parameters that it got then and does not now.
	Record  *Record
	Dropped []string
	// Lenient leaves a value that is missing, or a secret that is not at hand, as vars.Unknown.
	Lenient bool
	// Arranged marks a step of a built-in task. Its steps must agree with each other, so no form offers to change one.
	Arranged bool
}

// Settled is a cube with a value for each of its variables.
type Settled struct {
	Cube      *plan.Cube
	Variables []plan.Variable
	Files     plan.Files
	// Identity is equal for equal values of the same cube.
	Identity string
	Record   *Record
	Lenient  bool
	// TakesData tells that pyinfra may have data of its own for the host.
	TakesData bool

	host *HostSources
}

// Variable returns the variable of that name, or the zero Variable.
func (s *Settled) Variable(key string) plan.Variable {
	return (&plan.Step{Variables: s.Variables}).Variable(key)
}

// Known reports whether every value is known, or will be when the step starts.
func (s *Settled) Known() bool { return (&plan.Step{Variables: s.Variables}).Known() }

// identity covers each key's value, with references where it awaits outputs.
func (d *draft) identity() string {
	values, openKeys := make(vars.Values, len(d.variables)), ""
	for _, variable := range d.variables {
		values[variable.Key] = variable.Value
		if variable.Awaited {
			values[variable.Key] = variable.Input
		}
		if d.takesData && variable.Open { // a host's data would replace a default, but not an equal value from elsewhere
			openKeys += "\x00" + variable.Key
		}
	}
	return values.Fingerprint() + d.Cube.ID + openKeys
}

// Rejection lists the values that are missing or that do not fit. Unlike a manifest's own failure, it stops no other step's planning.
type Rejection []error

func (r Rejection) Error() string { return errors.Join(r...).Error() }

func (r Rejection) Unwrap() []error { return r }

// draft is a request while it is being settled.
type draft struct {
	Request
	ctx       context.Context
	settler   *Settler
	takesData bool
	// variables starts with those of the manifest's fields, in their order.
	variables []plan.Variable
	// defaultless lists the keys whose default is an output that this run cannot have.
	defaultless []string
	files       plan.Files
	rejection   Rejection
}

// each yields the variables, each with its field, or with nil if the schema does not name it.
func (d *draft) each(yield func(*plan.Variable, *vars.Field) bool) {
	for i := range d.variables {
		var field *vars.Field
		if i < len(d.Manifest.Fields) {
			field = &d.Manifest.Fields[i]
		}
		if !yield(&d.variables[i], field) {
			return
		}
	}
}

// Settle gives a step its values.
func (s *Settler) Settle(ctx context.Context, request Request) (*Settled, error) {
	d := &draft{Request: request, ctx: ctx, settler: s, takesData: s.takesData(request.Cube, request.Host.Host)}
	if request.Cube.IsLocalTask() { // the hosts share it, so it gets no value of theirs
		d.Host = &HostSources{Host: request.Host.Host, UserSecrets: request.Host.UserSecrets, IsNew: request.Host.IsNew}
	}
	for _, stage := range []func() error{d.gather, d.ask, d.convertAll, d.parse} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	return &Settled{
		Cube: d.Cube, Variables: d.variables, Files: d.files, Identity: d.identity(),
		Record: d.Record, Lenient: d.Lenient, TakesData: d.takesData, host: d.Host,
	}, nil
}

// convertAll gives each variable its Input, and rejects those that lack a value.
func (d *draft) convertAll() error {
	var lacking []string
	for variable, field := range d.each {
		isMissing := d.isMissing(variable, field)
		variable.Open = field != nil && d.isOpen(variable, isMissing)
		variable.Input = vars.Unknown
		d.rejectConflicting(variable)
		if isMissing && !d.Lenient && !d.mayExpect(variable.Key) {
			lacking = append(lacking, variable.Key)
		}
	}
	if d.rejection == nil && lacking != nil {
		d.rejection = append(d.rejection, d.errMissing(lacking))
	}
	for variable, field := range d.each {
		if !d.isMissing(variable, field) {
			variable.Awaited = mayRefer(variable.Winner()) && variable.Winner().Value.HoldsReference()
			d.convert(variable, field)
		}
	}
	return nil
}

// mayRefer reports whether a reference in the value stands for an output. From any other origin it is plain data.
func mayRefer(assignment vars.Assignment) bool {
	return assignment.Origin == vars.FromParam || assignment.Traits&vars.Defaulted != 0
}

// gather makes the variables, each with its assignments.
func (d *draft) gather() error {
	names := slices.Concat(d.Manifest.Keys, d.undeclaredKeys())
	d.variables = make([]plan.Variable, len(names))
	for i, name := range names {
		k := key{name: name, field: FieldOf(d.Manifest, name)}
		d.rank(&k)
		if k.err != nil {
			return k.err
		}
		isSecret := d.settler.Secrets.Keys[name]
		d.variables[i] = plan.Variable{Key: name, Assignments: k.assignments, Secret: isSecret, DeclaredSecret: isSecret}
	}
	return nil
}

// undeclaredKeys returns the keys that reach a cube although its schema does not name them. No secret does.
func (d *draft) undeclaredKeys() []string {
	env := d.settler.Config.Env
	keys := slices.Collect(maps.Keys(d.Params))
	isComplete := d.Record != nil && !d.Record.Unlinked() // one that nopy wrote lists every key of its step
	if !isComplete {
		keys = slices.AppendSeq(keys, maps.Keys(env))
	}
	if !isComplete || d.Host.IsNew {
		keys = slices.AppendSeq(keys, maps.Keys(d.Host.Env))
	}
	if d.Record != nil {
		for _, name := range slices.AppendSeq(slices.Clone(d.Record.Withheld), maps.Keys(d.Record.Variables)) {
			if d.withheld(name) || d.recordedValue(name) != "" || env[name] != nil {
				keys = append(keys, name)
			}
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(name string) bool {
		return d.settler.Secrets.Keys[name] || slices.Contains(d.Cube.Keys, name)
	})
}

func (d *draft) errMissing(keys []string) error {
	var ways []string
	inConfig := "or use env in " + config.FileName
	for _, name := range keys {
		if d.settler.Secrets.Keys[name] {
			ways = append(ways, "set "+secret.Variable(name))
			inConfig = "or name a source under secretSources in " + config.FileName + d.settler.Config.ProfileHint()
		} else {
			ways = append(ways, "pass "+name+"=value")
		}
	}
	why := ""
	if slices.ContainsFunc(keys, d.wasUserSupplied) {
		why = "; it was given by hand, a session holds no secrets, and the config does not stand in for it"
	} else {
		ways = append(ways, inConfig)
		if slices.ContainsFunc(keys, d.withheld) {
			why = "; a session holds no secrets, and a default does not stand in for one"
		}
	}
	return fmt.Errorf("%s: no value for %s%s\n%s", d.subject(), strings.Join(keys, ", "), why, strings.Join(ways, ", "))
}

// subject names the cube in an error, with the host where hosts have values of their own.
func (d *draft) subject() string {
	conf := d.settler.Config
	if len(conf.HostEnv)+len(conf.Groups) > 0 && d.Host.Spec != "" && !d.Cube.IsLocalTask() {
		return "cube " + d.Cube.ID + " on " + d.Host.Spec
	}
	return "cube " + d.Cube.ID
}

// takesData reports whether pyinfra may have data of its own for a cube on a host, which planning cannot see.
func (s *Settler) takesData(cube *plan.Cube, on host.Host) bool {
	if !cube.UsesPyinfra() {
		return cube.Task.Remote && on.IsMany()
	}
	return on.IsMany() || s.hasGroupData(s.Config.Pyinfra.Dir) || s.hasGroupData(cube.Dir)
}

func (s *Settler) hasGroupData(dir string) bool {
	if _, known := s.groupData[dir]; !known {
		_, err := os.Stat(filepath.Join(dir, "group_data"))
		s.groupData[dir] = err == nil
	}
	return s.groupData[dir]
}
