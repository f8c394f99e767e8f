package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"nopy/internal/jsonfile"
	"nopy/internal/suggest"
	"nopy/model/plan"
)

const markerName = ".npcubes"

// TaskFileName is the name of the file with a project's tasks.
const TaskFileName = plan.TaskFileName

// Place is where, and for whom, the configuration is looked up.
type Place struct {
	Dir, Home string
	// Profile names the files that are merged after each .nopyrc.json, if it is not empty.
	Profile string
	// Owners lists the user ids whose files are trusted anywhere.
	Owners []int
	// SafeDirs lists folders whose files are trusted whoever owns them; "*" means all.
	SafeDirs []string
}

type discovery struct {
	files      []*jsonfile.Node
	markedDirs []string
	// configDir is the nearest folder with a config file, and taskFiles are the trusted ones, the nearest first.
	configDir string
	taskFiles []string
	// safeDirs has those of the home folder's file too.
	safeDirs []string
}

// discover reads the home folder's file, then those from the root down to the working directory.
func discover(place Place) (discovery, error) {
	var found discovery
	var problems []error
	shape := fileShape()
	read := func(path string) *jsonfile.Node {
		file, err := jsonfile.Read(path)
		if err == nil && !file.IsObject() {
			err = shape.Check(file)
		}
		if err != nil {
			problems = append(problems, err)
			return nil
		}
		// The sound keys are kept, so that `nopy validate` can go on to the cubes.
		file.Children = slices.DeleteFunc(file.Children, func(member *jsonfile.Node) bool {
			problems = append(problems, shape.CheckMember(member))
			return problems[len(problems)-1] != nil
		})
		found.files = append(found.files, file)
		return file
	}
	trusted := func(path string) bool {
		present, err := place.admit(path)
		problems = append(problems, err)
		return present && err == nil
	}

	names := []string{FileName}
	if place.Profile != "" {
		names = append(names, profileFileName(place.Profile))
	}
	homeInfos, homeFiles := map[string]fs.FileInfo{}, map[string]*jsonfile.Node{}
	for _, name := range names {
		path := filepath.Join(place.Home, name)
		homeInfos[name], _ = os.Stat(path)
		if place.Home != "" && homeInfos[name] != nil {
			homeFiles[name] = read(path)
		}
	}
	for _, dir := range homeFiles[FileName].Get("safeDirs").Texts() {
		if dir != "*" {
			dir = anchor(dir, place.Home, place.Home)
		}
		place.SafeDirs = append(place.SafeDirs, dir)
	}
	for _, dir := range slices.Backward(Ancestors(place.Dir)) {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if info, _ := os.Stat(path); place.Home != "" && os.SameFile(info, homeInfos[name]) {
				// Below the home folder, its file is nearer than those above it.
				if homeFile := homeFiles[name]; homeFile != nil {
					found.files = append(slices.DeleteFunc(found.files, func(f *jsonfile.Node) bool { return f == homeFile }), homeFile)
				}
			} else if trusted(path) {
				read(path)
				found.configDir = dir
			}
		}
		if trusted(filepath.Join(dir, markerName)) {
			found.markedDirs = append(found.markedDirs, dir)
		}
	}
	taskFiles, err := place.findTaskFiles()
	found.taskFiles = taskFiles
	found.safeDirs = place.SafeDirs
	problems = append(problems, err)
	if place.Profile != "" && errors.Join(problems...) == nil && !slices.ContainsFunc(found.files, isProfileFile) {
		problems = append(problems, fmt.Errorf("the profile %q has no file %s here or above\n%s", place.Profile, names[1], suggest.Hint(place.Profile, place.Profiles(), "write that file")))
	}
	return found, errors.Join(problems...)
}

// Ancestors returns dir and every folder above it, the nearest first.
func Ancestors(dir string) []string {
	dirs := []string{dir}
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// admit refuses another user's file: it would run that user's code with the caller's keys.
func (p Place) admit(path string) (present bool, err error) {
	dir := filepath.Dir(path)
	link, err := os.Lstat(path)
	if err != nil {
		return false, nil //nolint:nilerr // a folder that cannot be searched holds nothing for this user
	}
	target, err := os.Stat(path)
	if err != nil {
		return true, fmt.Errorf("%w\nmend or remove the link", err)
	}
	safe := slices.ContainsFunc(p.SafeDirs, func(safe string) bool { return safe == "*" || filepath.Clean(safe) == dir })
	for _, info := range []fs.FileInfo{link, target} {
		if owner := int(info.Sys().(*syscall.Stat_t).Uid); !safe && !slices.Contains(p.Owners, owner) {
			return true, fmt.Errorf("%s: refused, because it is owned by another user (uid %d) and can run code\n"+
				`if you trust it, add "safeDirs": [%q] to ~/%s, or set NOPY_SAFE_DIRS to that folder`, path, owner, dir, FileName)
		}
	}
	return true, nil
}
