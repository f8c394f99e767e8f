package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nopy/internal/jsonfile"
)

// SecretFiles are the files that a release must not hold.
type SecretFiles struct {
	Files []string `json:"files,omitempty"`
	// UnreadableProfiles are config files that may name more.
	UnreadableProfiles []string `json:"unreadableProfiles,omitempty"`
}

// SecretFiles returns what secretSources and envFiles name in any profile, also where a nearer file replaces it.
func (c *Config) SecretFiles() (found SecretFiles) {
	for _, dir := range withoutRepeats(append(Ancestors(c.place.Dir), c.place.Home)) {
		profiles, _ := doublestar.Glob(os.DirFS(dir), profileFileName("*"))
		for _, name := range append(profiles, FileName) {
			path := filepath.Join(dir, name)
			present, refusal := c.place.admit(path)
			if !present || dir == "" {
				continue
			}
			var file *jsonfile.Node
			if refusal == nil || dir == c.place.Home {
				file, _ = jsonfile.Read(path) // the profile says what is wrong with it when it is chosen
			}
			if file == nil {
				found.UnreadableProfiles = append(found.UnreadableProfiles, path)
			}
			for _, named := range secretPaths(file) {
				found.Files = append(found.Files, anchor(named, dir, c.place.Home))
			}
		}
	}
	found.Files = withoutRepeats(found.Files)
	return found
}

// secretPaths counts a command's argument if it is a file's name, as in ["sops", "-d", "secrets.json"].
func secretPaths(file *jsonfile.Node) []string {
	paths := file.Get("envFiles").Texts()
	for _, source := range file.Get("secretSources").Items() {
		if path := source.Get("file").Text(); path != "" {
			paths = append(paths, path)
		}
		for i, word := range source.Get("command").Texts() {
			if _, value, has := strings.Cut(word, "="); has && word[0] == '-' {
				word = value
			}
			if info, err := os.Stat(anchor(word, filepath.Dir(file.File), "")); i > 0 && err == nil && info.Mode().IsRegular() {
				paths = append(paths, word)
			}
		}
	}
	return paths
}
