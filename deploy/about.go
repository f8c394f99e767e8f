package deploy

import (
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"nopy/store"
)

// hostsNamed is how many of a run's hosts the list of runs names.
const hostsNamed = 4

func (d *Deployment) about(user string) store.RunInfo {
	about := store.RunInfo{UniqueID: d.runID(), Since: d.countsSince(), User: user, Profile: d.project.Config.Profile, Removal: d.request.Removal}
	about.Commit, about.Dirty = d.revision()
	for _, root := range d.Whole.Roots {
		if !slices.Contains(about.Named, root.Name()) {
			about.Named = append(about.Named, root.Name())
		}
	}
	for _, share := range d.Remaining.ByHost() {
		if slices.ContainsFunc(share.Steps, touchesHost) {
			about.Hosts = append(about.Hosts, share.Host.Spec)
		}
	}
	if len(about.Hosts) > hostsNamed {
		about.Hosts = append(about.Hosts[:hostsNamed-1], "…")
	}
	return about
}

// ProjectEnvironment returns what a deploy script is told about the project.
func (d *Deployment) ProjectEnvironment() map[string]string {
	commit, dirty := d.revision()
	files, _ := json.Marshal(d.project.Config.SecretFiles()) // texts always can be
	return map[string]string{"NOPY_PROJECT_COMMIT": commit, "NOPY_PROJECT_DIRTY": strconv.FormatBool(dirty), "NOPY_PRIVATE_FILES": string(files)}
}

// gitRevision returns nothing outside a repository, or where git is missing or slow.
func gitRevision(dir string, env []string) (commit string, dirty bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	git := exec.CommandContext(ctx, "git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind")
	git.Dir = dir
	git.Env = env
	git.WaitDelay = time.Second
	status, err := git.Output()
	if err != nil {
		return "", false
	}
	for line := range strings.Lines(string(status)) {
		if id, found := strings.CutPrefix(line, "# branch.oid "); found && id[0] != '(' {
			commit = strings.TrimSpace(id)
		}
		dirty = dirty || line[0] != '#' && !store.Owns(line)
	}
	return commit, dirty
}
