package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"nopy/cli/prompt"
	"nopy/cli/report"
	"nopy/connection"
	"nopy/cubes"
	"nopy/internal/cache"
	"nopy/js"
	"nopy/model/secret"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/project/supply"
	"nopy/resolve"
	"nopy/resolve/values"
	"nopy/run"
	"nopy/run/pyinfra"
	"nopy/store"
)

// app is the process's surroundings, as a command sees them.
type app struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	// jsCtx ends with ctx, until detachJavaScript is called: onFailure steps still need the engine after a signal.
	jsCtx            context.Context
	detachJavaScript func() bool
	// outerRun is the id of the run whose step has started this process, if any.
	outerRun string
	place    config.Place
	// out carries the result and nothing else; console carries nopy's own words.
	out     report.Printer
	stdout  *bufio.Writer
	console *report.Console
	masker  *secret.Masker
	cache   func() cache.Dir
	// kit returns the folder from which cubes import cubekit.
	kit       func() (string, error)
	lockToken func() string
	passwords *passwords
	// documents outlives a configuration, since validate reads one for each profile.
	documents supply.Documents
	// commands are those of the grammar, and afterDashes counts the words after --.
	commands    []*kong.Node
	afterDashes int
	// wantsJSON has an error printed as a JSON document too.
	wantsJSON bool
	// terminal returns nil when there is nobody to ask.
	terminal func() *prompt.Terminal
}

func newApp(ctx context.Context) *app {
	a := &app{stdout: bufio.NewWriterSize(os.Stdout, 64<<10), masker: secret.NewMasker(), terminal: sync.OnceValue(openTerminal), lockToken: sync.OnceValue(connection.NewToken)}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	var stopJavaScript context.CancelCauseFunc
	a.jsCtx, stopJavaScript = context.WithCancelCause(context.WithoutCancel(ctx))
	a.detachJavaScript = context.AfterFunc(a.ctx, func() { stopJavaScript(context.Cause(a.ctx)) })
	a.passwords = newPasswords(a)
	a.documents = supply.Documents{}
	a.outerRun = os.Getenv(run.IDVariable)
	_ = os.Unsetenv(run.OnFailureVariable) // it speaks of the outer run's step
	a.out = report.Printer{Out: a.stdout, Masker: a.masker, Colour: wantsColour(os.Stdout)}
	a.console = &report.Console{Printer: report.Printer{Out: os.Stderr, Masker: a.masker, Colour: wantsColour(os.Stderr)}}
	if isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" {
		a.console.Size = func() (int, int) {
			if columns, rows, _ := term.GetSize(syscall.Stderr); columns > 0 {
				return columns, rows
			}
			return 80, 24
		}
	}
	a.cache = sync.OnceValue(func() cache.Dir {
		userCache, _ := os.UserCacheDir() // without one, the temporary folder serves
		return cache.Open(userCache, os.TempDir())
	})
	a.kit = sync.OnceValues(func() (string, error) { return a.cache().Unpack("kit", cubes.Kit) })
	return a
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func wantsColour(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(file)
}

func openTerminal() *prompt.Terminal {
	if !isTerminal(os.Stdin) {
		return nil
	}
	device, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		device = os.Stdin // a terminal that is not the controlling one
	}
	return prompt.New(device, os.Environ())
}

// enter moves to the folder that -C names, if any, and notes where that is.
func (a *app) enter(directory string) (err error) {
	if directory != "" {
		if err := os.Chdir(directory); err != nil {
			return fmt.Errorf("-C: %w\nname a folder that exists", err)
		}
	}
	a.place = config.Place{Home: os.Getenv("HOME"), Owners: []int{0, os.Geteuid()}, SafeDirs: filepath.SplitList(os.Getenv("NOPY_SAFE_DIRS"))}
	if caller, err := strconv.Atoi(os.Getenv("SUDO_UID")); err == nil && os.Geteuid() == 0 {
		a.place.Owners = append(a.place.Owners, caller)
	}
	if a.place.Dir, err = syscall.Getwd(); err != nil {
		return fmt.Errorf("cannot find the working directory: %w\nchange to a folder that exists", err)
	}
	return nil
}

// configure reads the configuration. With an error it still returns the valid part.
func (a *app) configure() (resolve.Project, error) {
	conf, err := config.Load(a.place)
	a.console.Debugf("config files: %q", conf.Files)
	secrets := supply.New(os.Environ(), conf.SecretSources, a.masker).Saying(a.console.Say)
	secrets.Documents = a.documents
	conf.HostReader = func(source config.Source) ([]byte, error) { return secrets.JSON(a.ctx, source) }
	holdsSecret := func(text string) bool { return a.masker.Text(text) != text }
	engine := js.New(a.jsCtx, js.Options{Env: secrets.Environ, Dir: a.place.Dir, CacheDir: string(a.cache()), Kit: a.kit, HoldsSecret: holdsSecret, CheckInclude: conf.Admit, Log: a.console.Say})
	conf.ClimbIncludes(engine.MayInclude)
	if !conf.AutoSave {
		engine.MakeCacheReadOnly()
	}
	return resolve.Project{Config: conf, Masker: a.masker, Warn: a.console.Warn, Supply: secrets, Engine: engine}, err
}

// findCubes fills in the project's catalogue. With an error it still holds the cubes that load.
func (a *app) findCubes(project *resolve.Project) (err error) {
	sources, sourcesErr := catalog.Sources(project.Config, a.place.Dir, a.cache())
	project.Catalog, err = catalog.Load(sources, project.Engine, a.cache())
	if project.Config.TaskFile != "" {
		err = errors.Join(err, project.Catalog.AddTasks(project.Config.TaskFile, a.place.Dir, project.Engine))
	}
	files := taskFilesOf(*project)
	project.Config.QualifyTargets(func(dir, name string) string { return files.At(dir).Lookup(name) })
	a.console.Debugf("%d cubes in %v", len(project.Catalog), sources)
	project.HideConfiguredSecrets()
	project.Config.OnHostsRead = project.HideConfiguredSecrets
	return errors.Join(sourcesErr, err)
}

// findCubesFor is findCubes for one request. A run of plain tasks does not load the built-in library, but still treats its secret keys as secret.
func (a *app) findCubesFor(project *resolve.Project, request resolve.Request) error {
	conf := project.Config
	// A target, a CUBE.KEY=value and a NOPY_SECRET_KEY may each name a built-in cube or one of its keys.
	mayNameOne := len(conf.Targets) > 0 || project.Supply.HasVariables() ||
		slices.ContainsFunc(request.Overrides, func(override values.Override) bool { return strings.Contains(override.Name, ".") })
	if conf.BuiltinCubes && !mayNameOne && catalog.OnlyReachTasks(a.idsOf(*project, request.Cubes), taskFilesOf(*project)) {
		conf.BuiltinCubes = false
		conf.Secrets = slices.Concat(conf.Secrets, cubes.Secrets)
	}
	return a.findCubes(project)
}

// loadProject returns the configuration with its cubes.
func (a *app) loadProject() (resolve.Project, error) {
	project, err := a.configure()
	if err == nil {
		err = a.findCubes(&project)
	}
	return project, err
}

// deployDirVariable tells a nopy that a task starts in which folder a deploy is going on.
const deployDirVariable = "NOPY_DEPLOY_DIR"

func (a *app) history() store.Folder {
	return store.Folder{Dir: a.place.Dir, Nested: os.Getenv(deployDirVariable) == a.place.Dir, Warn: a.console.Warn}
}

// stateDir is nopy's folder for what belongs to the user and to no project.
func (a *app) stateDir() string {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "nopy")
	}
	return filepath.Join(a.place.Home, ".local", "state", "nopy")
}

func (a *app) machine(project resolve.Project) pyinfra.Machine {
	env := slices.Concat(project.Supply.Environ, a.folderVariables(project.Config))
	for name, value := range a.lockEnvironment(project.Config) {
		env = append(env, name+"="+value)
	}
	if a.place.Profile != "" { // a nopy that a task starts must not fall back to the inherited hosts
		env = append(env, "NOPY_PROFILE="+a.place.Profile)
	}
	return pyinfra.Machine{Dir: a.place.Dir, Env: env, Cache: a.cache(), Notify: a.console.Say, Requirements: project.Config.Pyinfra.Requirements}
}

// folderVariables tell a script, which starts in a folder of its own, what the user's relative paths mean.
func (a *app) folderVariables(conf *config.Config) []string {
	return []string{"NOPY_WORKING_DIR=" + a.place.Dir, "NOPY_PROJECT_DIR=" + conf.ProjectDir}
}
