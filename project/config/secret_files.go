package config

import (
	"os"
	"path/filepath"
	"regexp"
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

// pathWord finds what may be a path within an argument, as in `--file=a.json` or in the script of `sh -c`.
var pathWord = regexp.MustCompile(`'[^']*'|"[^"]*"|[^\s'"=<>|&;()]+`)

// secretPaths counts each file that a command's arguments name, as in ["sops", "-d", "secrets.json"].
func secretPaths(file *jsonfile.Node) []string {
	paths := file.Get("envFiles").Texts()
	for _, source := range file.Get("secretSources").Items() {
		if path := source.Get("file").Text(); path != "" {
			paths = append(paths, path)
		}
		for _, word := range wordsOfArguments(source.Get("command").Texts()) {
			if info, err := os.Stat(anchor(word, filepath.Dir(file.File), "")); err == nil && info.Mode().IsRegular() {
				paths = append(paths, word)
			}
		}
	}
	return paths
}

func wordsOfArguments(command []string) (words []string) {
	for _, argument := range command[min(1, len(command)):] {
		_, value, _ := strings.Cut(argument, "=")
		words = append(words, argument, value)
		for _, word := range pathWord.FindAllString(argument, -1) {
			words = append(words, strings.Trim(word, `'"`))
		}
	}
	return words
}
