// Package config finds the .nopyrc.json files that apply to a folder and merges
// them into one Config, whose values remember the file and line that set them.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"nopy/internal/jsonfile"
	"nopy/model/vars"
)

// FileName is the name of a config file.
const FileName = ".nopyrc.json"

// verbosities are in the order of pyinfra's number of -v flags.
var verbosities = []string{"silent", "info", "verbose", "trace"}

// Config is the merged configuration.
type Config struct {
	// Files lists the files that were read, the farthest first.
	Files []string
	// ProjectDir is the nearest folder with a config file or the TaskFile, else the working directory.
	ProjectDir string
	// Profile is the name of the profile in force, if one is.
	Profile string
	// Inherit lists the secrets that a profile takes from the files below it, although it replaces their hosts.
	Inherit []Entry
	// MarkedDirs lists the folders that hold a .npcubes marker.
	MarkedDirs   []string
	CubeDirs     []Entry
	CubePackages []Entry
	BuiltinCubes bool
	// TaskFile is the path of the nearest task file, if there is one. ClimbIncludes moves on to the one that includes it.
	TaskFile string
	EnvFiles []string
	// Lock names the lock that a deploy takes on its hosts, if any.
	Lock string
	// HostStateDir is where the hosts keep their record and their owed restarts, if not in the account's own folder.
	HostStateDir string
	// Confirm has a person agree to whatever touches any host.
	Confirm bool

	Hosts   []string
	Groups  []Group
	HostEnv map[string]Env
	Env     Env
	Targets map[string]Target
	// HostReader serves ReadHosts, which then calls OnHostsRead.
	HostReader  HostReader
	OnHostsRead func()

	Secrets       []string
	SecretSources map[string]Source

	Pyinfra Pyinfra

	Verbosity       int
	Debug           bool
	MaxSessions     int
	MaxRuns         int
	AutoSave        bool
	ContinueOnError bool
	Parallel, Jobs  int
	Timeout         time.Duration

	place     Place
	configDir string
	taskFiles []string
	groups    map[string]*Group
	fleet     func() fleet
	hostRefs  map[string][]hostRef
	readHosts func() error
	// ofProfile lists the hosts that the profile's files name.
	ofProfile []string
	// setByProfile holds the keys whose value in a profile's env replaces that of an inherited source "*".
	setByProfile map[string]bool
	// hostFiles are the files that list a host, and replacesHosts says that both a profile's and another are among them.
	hostFiles     []string
	replacesHosts bool
	mergedValues  map[mergedValue]string
}

// Pyinfra is what a pyinfra project brings along. Dir is the user's working directory, where its inventories are loaded.
type Pyinfra struct {
	Dir, Config              string
	PythonPath, Requirements []string
}

// Entry is an item of a list, with the folder and the place of the file that wrote it.
type Entry struct{ Text, Dir, Place string }

// Env holds each key's assignments: the one in force first, then those it replaced.
type Env map[string][]vars.Assignment

// Load reads the configuration that applies to the place. With an error, which
// lists every problem, it still returns the part that is valid.
func Load(place Place) (*Config, error) {
	found, err := discover(place)
	place.SafeDirs = found.safeDirs
	merged := newMerger()
	problems := []error{err}
	for _, file := range found.files {
		anchorPaths(file, place.Home)
		problems = append(problems, expandHostRanges(file), checkInherit(file))
	}
	listed := listedHosts(found.files) // merging changes the files
	for _, file := range found.files {
		merged.add(file)
	}
	root := merged.root
	config := &Config{
		ProjectDir:      cmp.Or(found.configDir, place.Dir),
		configDir:       found.configDir,
		taskFiles:       found.taskFiles,
		place:           place,
		Profile:         place.Profile,
		Inherit:         entries(root.Get("inherit")),
		mergedValues:    findMergedValues(root),
		setByProfile:    merged.setByProfile,
		MarkedDirs:      found.markedDirs,
		CubeDirs:        entries(root.Get("cubeDirs")),
		CubePackages:    entries(root.Get("cubePackages")),
		Hosts:           root.Get("hosts").Texts(),
		HostEnv:         map[string]Env{},
		Env:             merged.env(root.Get("env"), vars.FromEnv),
		Targets:         map[string]Target{},
		Secrets:         slices.Concat(root.Get("secrets").Texts(), merged.unsourced),
		SecretSources:   map[string]Source{},
		Verbosity:       max(0, slices.Index(verbosities, root.Get("log", "verbosity").Text())),
		Debug:           root.Get("log", "debug").Bool(false),
		MaxSessions:     root.Get("history", "maxSessions").Int(10),
		MaxRuns:         root.Get("history", "maxRuns").Int(100),
		AutoSave:        root.Get("history", "autoSave").Bool(true),
		ContinueOnError: root.Get("execution", "continueOnError").Bool(false),
		Jobs:            root.Get("execution", "jobs").Int(1),
		EnvFiles:        root.Get("envFiles").Texts(),
		Lock:            root.Get("lock").Text(),
		HostStateDir:    root.Get("hostStateDir").Text(),
		Confirm:         root.Get("confirm").Bool(false),
		Parallel:        root.Get("execution", "parallel").Int(1),
	}
	if found.taskFiles != nil {
		config.useTaskFile(found.taskFiles[0])
	}
	config.Pyinfra = Pyinfra{
		Dir: place.Dir, Config: root.Get("pyinfra", "config").Text(),
		PythonPath: root.Get("pyinfra", "pythonPath").Texts(), Requirements: root.Get("pyinfra", "requirements").Texts(),
	}
	problems = append(problems, checkPyinfra(root.Get("pyinfra")), checkLock(root.Get("lock")), checkHostStateDir(root.Get("hostStateDir")))
	config.AutoSave = config.AutoSave && config.MaxSessions > 0
	config.BuiltinCubes = root.Get("builtinCubes").Bool(len(config.MarkedDirs)+len(config.CubeDirs)+len(config.CubePackages) == 0)
	for _, file := range found.files {
		config.Files = append(config.Files, file.File)
	}
	config.noteHosts(listed)
	for _, group := range root.Get("groups").Items() {
		source, err := readHostSource(group.Get("hostsFrom"))
		problems = append(problems, err)
		config.Groups = append(config.Groups, Group{
			Name: group.Key, Hosts: group.Get("hosts").Texts(), From: source,
			Confirm: group.Get("confirm").Bool(false), Env: merged.env(group.Get("env"), vars.FromHost),
		})
	}
	for _, env := range root.Get("hostEnv").Items() {
		config.HostEnv[env.Key] = merged.env(env, vars.FromHost)
	}
	config.index()
	config.readHosts = sync.OnceValue(config.readHostSources)
	problems = append(problems, config.readTimeout(root.Get("execution", "timeout")))
	for _, env := range root.Get("hostEnv").Items() {
		if !slices.Contains(config.ExpandGroups([]string{env.Key}), env.Key) {
			problems = append(problems, env.Errorf("names a group, not a host\nput these values under that group's env"))
		}
	}
	for _, target := range root.Get("targets").Items() {
		problems = append(problems, config.readTarget(target))
	}
	for _, source := range root.Get("secretSources").Items() {
		problems = append(problems, config.readSecretSource(source))
	}
	config.preferOwnSources()
	return config, errors.Join(problems...)
}

// checkPyinfra refuses what pyinfra or pip would pass over or misread.
func checkPyinfra(node *jsonfile.Node) error {
	var problems []error
	for _, path := range append(slices.Clone(node.Get("pythonPath").Items()), node.Get("config")) {
		if info, err := os.Stat(path.Text()); path != nil && (err != nil || info.IsDir() && path == node.Get("config")) {
			problems = append(problems, path.Errorf("names %s, and there is no such file\ngive a path from the folder of this file", path.Text()))
		}
	}
	for _, requirement := range node.Get("requirements").Items() {
		if text := strings.TrimSpace(requirement.Text()); text == "" || text[0] == '-' {
			problems = append(problems, requirement.Errorf("is no requirement\nname a package, as in pyinfra-docker==2.1"))
		}
	}
	return errors.Join(problems...)
}

// checkLock keeps the name fit to be part of a file's.
func checkLock(node *jsonfile.Node) error {
	if name := node.Text(); len(name) > longestLockName || LockName(name) != name {
		return node.Errorf("is no name for a lock\nuse up to %d letters, digits, dots, dashes and underscores", longestLockName)
	}
	return nil
}

const longestLockName = 100

// checkHostStateDir refuses a relative path, which would lead to another folder for each place that a shell starts in.
func checkHostStateDir(node *jsonfile.Node) error {
	dir := node.Text()
	anchored := strings.HasPrefix(dir, "/") || strings.HasPrefix(dir, "~/")
	if dir != "" && (!anchored || strings.ContainsFunc(dir, unicode.IsControl)) {
		return node.Errorf("is no folder on a host\ngive a path that starts with / or ~/, such as /var/lib/nopy/state")
	}
	return nil
}

// LockName returns a text less the characters that a lock's name cannot have.
func LockName(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r) {
			return -1
		}
		return r
	}, text)
}

func entries(list *jsonfile.Node) []Entry {
	var all []Entry
	for _, item := range list.Items() {
		all = append(all, Entry{item.Text(), filepath.Dir(item.File), item.Place()})
	}
	return all
}

func (c *Config) readTimeout(node *jsonfile.Node) (err error) {
	if node == nil {
		return nil
	}
	if c.Timeout, err = ParseTimeout(node.Text()); err != nil {
		return node.Errorf("%w", err)
	}
	return nil
}

// ParseTimeout reads a duration such as 10m, or a number of seconds. Zero means no limit.
func ParseTimeout(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < 0 {
		return 0, fmt.Errorf("is not a duration: %q\nwrite it like 90s, 10m or 1h30m", text)
	}
	return timeout, nil
}
