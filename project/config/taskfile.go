package config

import "path/filepath"

// findTaskFiles returns the task files here and above. The nearest must be trusted, and any other is left out if it is not.
func (p Place) findTaskFiles() (paths []string, err error) {
	for _, dir := range Ancestors(p.Dir) {
		path := filepath.Join(dir, TaskFileName)
		present, err := p.admit(path)
		if err != nil && paths == nil {
			return nil, err
		}
		if present && err == nil {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// ClimbIncludes makes the project that of the file above which includes the TaskFile, for as long as there is one.
func (c *Config) ClimbIncludes(includes func(outer, inner string) bool) {
	for i, outer := range c.taskFiles {
		if i > 0 && includes(outer, c.TaskFile) {
			c.useTaskFile(outer)
		}
	}
}

func (c *Config) useTaskFile(path string) {
	c.TaskFile = path
	c.ProjectDir = max(filepath.Dir(path), c.configDir) // of two ancestors, the nearer is the longer
}

// Admit returns an error for a file that belongs to another user, in a folder that is not listed as safe.
func (c *Config) Admit(path string) error {
	_, err := c.place.admit(path)
	return err
}
