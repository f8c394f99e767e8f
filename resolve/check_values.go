package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nopy/internal/suggest"
	"nopy/model/vars"
	"nopy/resolve/expand"
	"nopy/resolve/values"
)

// overridesAreUsed refuses a KEY=value that reaches nothing, which is a typo, or that no step takes.
// It also refuses one beside a target's entry that passes another value, as only some steps would get it.
func (p *Planner) overridesAreUsed() error {
	var problems []error
	for i, override := range p.settler.Overrides {
		var reached *expand.Node
		hasNoEffect := true
		for _, binding := range p.latest.Tree.Bindings {
			node, entry := binding.Node, binding.Request.Entries[override.Key]
			reaches := func(other values.Override) bool { return other.Reaches(node.Cube.ID, override.Key) }
			if !reaches(override) || !slices.Contains(node.Cube.Keys, override.Key) {
				continue
			}
			reached = cmp.Or(reached, node)
			isOutranked := p.isOutranked(override, node)
			isAgainstEntry := isOutranked && entry != "" && !slices.ContainsFunc(p.settler.Overrides[:i], reaches)
			if isAgainstEntry {
				problems = append(problems, fmt.Errorf("%s passes its own %s to %s, so %s= would not reach that step\n"+
					"take the parameter out of the entry, or write CUBE.%[2]s=value for each other cube that you mean", entry, override.Key, node.Cube.ID, override.Name))
			}
			hasNoEffect = hasNoEffect && isOutranked && !isAgainstEntry
		}
		if reached == nil {
			hint := suggest.Hint(override.Name, p.keysSpelledLike(override), "`nopy show CUBE` lists a cube's variables")
			problems = append(problems, fmt.Errorf("no planned cube declares %s\n%s", override.Name, hint))
		} else if hasNoEffect {
			problems = append(problems, fmt.Errorf("%s passes its own %s to %s, so %s= would have no effect\nleave it out, or have the requesting cube declare the key and pass it on",
				reached.Values.Variable(override.Key).Winner().Place, override.Key, reached.Cube.ID, override.Name))
		}
	}
	return errors.Join(problems...)
}

// isOutranked reports whether a step has another value for a key than an override's.
func (p *Planner) isOutranked(override values.Override, node *expand.Node) bool {
	variable := node.Values.Variable(override.Key)
	if variable.Origin() != vars.FromParam || variable.Input == vars.Unknown {
		return false
	}
	manifest, err := p.project.Engine.ManifestOf(node.Cube)
	return err != nil || !values.Input(manifest, override.Key, vars.Text(override.Text)).Equal(variable.Input)
}

func (p *Planner) keysSpelledLike(override values.Override) (keys []string) {
	for _, node := range p.latest.Nodes {
		for _, key := range node.Cube.Keys {
			if strings.Contains(override.Name, ".") {
				key = node.Cube.ID + "." + key
			}
			keys = append(keys, key)
		}
	}
	return keys
}

// hostsKeepTheirValues refuses a host's value that loses to a weaker one, only because a built-in task has passed that on.
func (p *Planner) hostsKeepTheirValues() error {
	var problems []error
	for _, node := range p.latest.Tree.Nodes {
		requester := node.Requester()
		if requester == nil || !requester.Cube.IsBuiltinTask() {
			continue
		}
		for _, variable := range node.Values.Variables {
			passed := requester.Values.Variable(variable.Key)
			isWeak := len(passed.Assignments) > 0 && passed.Origin() < vars.FromHost
			if !isWeak || variable.Origin() != vars.FromParam {
				continue
			}
			for _, own := range variable.Assignments {
				if own.Origin == vars.FromHost && !own.Value.Equal(passed.Winner().Value) {
					problems = append(problems, fmt.Errorf("%s: this %s would not reach %s, because %s has one for all hosts (from %s)\n"+
						"set it in one place: for %[4]s, or for the hosts", own.Place, variable.Key, node.Cube.ID, requester.Cube.ID, passed.Origin()))
				}
			}
		}
	}
	return errors.Join(problems...)
}

// includedSourcesAreTheirOwn refuses an included task file's SOURCE that leads out of its folder.
// The file's other paths start there, but a release's starts at the project's folder, which may have a dist too.
func (p *Planner) includedSourcesAreTheirOwn() error {
	for _, node := range p.latest.Tree.Nodes {
		requester := node.Requester()
		if !node.Cube.Source.Builtin || requester == nil || !requester.Cube.InTaskFile() {
			continue
		}
		variable := node.Values.Variable("SOURCE")
		if variable.Origin() != vars.FromParam || variable.Value == vars.Unknown {
			continue
		}
		source, folder := variable.Text(), filepath.Dir(requester.Cube.Task.IncludedFile)
		isRelative := !filepath.IsAbs(source) && !strings.HasPrefix(source, "~")
		if within, _ := filepath.Rel(folder, source); folder != "." && isRelative && !filepath.IsLocal(within) {
			return fmt.Errorf("%s passes SOURCE=%s, which starts at the project's folder and not at %s\nwrite %q, or an absolute path such as import.meta.dirname + '/../dist'",
				variable.Winner().Place, source, folder, filepath.Join(folder, source))
		}
	}
	return nil
}
