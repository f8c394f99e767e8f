package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"nopy/internal/jsonfile"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
	"nopy/resolve"
	"nopy/store"
)

// Selection holds the flags that say which hosts, and which recorded run, a command is about.
type Selection struct {
	Host        []string `placeholder:"HOST" sep:"none" help:"A name, user@host:port, ssh alias, connector (@local, @docker/IMAGE), inventory file or group. Repeat it or use commas."`
	RepeatLast  bool     `short:"R" xor:"replay" help:"Replay the last recorded run."`
	History     string   `short:"H" xor:"replay" placeholder:"ID" help:"Replay the recorded run with this id."`
	LoadSession string   `short:"l" xor:"replay" placeholder:"FILE" help:"Replay a session file (JSON or .mjs)."`
}

// splitWords sorts positional words into cubes and KEY=value overrides.
func splitWords(words []string) (request resolve.Request, err error) {
	for _, word := range words {
		switch name, text, assigns := strings.Cut(word, "="); {
		case name == "":
			return request, usageErrorf("an argument is empty or starts with =")
		case assigns && slices.ContainsFunc(request.Overrides, func(earlier resolve.Override) bool { return earlier.Name == name && earlier.Text != text }):
			return request, usageErrorf("%s= is given twice, with different values", name)
		case assigns:
			request.Overrides = append(request.Overrides, resolve.Override{Name: name, Text: text})
		default:
			request.Cubes = append(request.Cubes, word)
		}
	}
	return request, nil
}

// fill adds to a request the session to replay, if any, and the hosts that the flags or the session name.
// It returns the id of the session's entry, if it is from the history.
func (s Selection) fill(a *app, project resolve.Project, request *resolve.Request) (entry string, err error) {
	var found store.Entry
	switch {
	case s.replays() && request.Cubes != nil:
		err = errCubeWithReplay(*request)
	case s.RepeatLast || s.History != "":
		found, request.Replay, err = a.history().Find(a.history().EntryOf(s.History))
	case s.LoadSession != "":
		request.Replay, err = readSession(project, a.place.Abs(s.LoadSession))
	}
	if err != nil {
		return "", err
	}
	return found.ID, s.fillHosts(a, project, request)
}

func (s Selection) replays() bool { return s.RepeatLast || s.History+s.LoadSession != "" }

func errCubeWithReplay(request resolve.Request) error {
	return usageErrorf("a replay takes its cubes from the session, so %s cannot be named with it", request.Cubes[0])
}

func (s Selection) fillHosts(a *app, project resolve.Project, request *resolve.Request) (err error) {
	replay := request.Replay
	if replay != nil && replay.Version != "" && replay.Version != store.Version {
		a.console.Warn(fmt.Sprintf("the session has version %s, which this nopy does not know; reading it as version %s", replay.Version, store.Version))
	}
	switch {
	case s.Host != nil || replay == nil:
		request.Hosts, err = a.hostsNamed(project.Config, s.Host)
	case replay.SaysNamed():
		request.Hosts, err = a.parseHosts(replay.Hosts) // its groups were expanded when it was recorded
	default:
		request.Hosts, err = a.hostsNamed(project.Config, replay.Hosts)
	}
	return err
}

// checkMaySaveTo keeps a session from replacing a file of another kind.
func checkMaySaveTo(project resolve.Project, path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // saving reports a path that cannot be written
	}
	if _, err := readSession(project, path); err != nil {
		return fmt.Errorf("cannot save the session to %s: that file exists and is not a session\nname another file, or delete that one first", path)
	}
	return nil
}

func readSession(project resolve.Project, path string) (*store.Session, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("cannot read the session: %w\ncheck the path after --load-session", err)
	}
	read := jsonfile.Read
	if store.IsModule(path) {
		read = func(path string) (*jsonfile.Node, error) {
			exported, err := project.Engine.DefaultExport(path)
			if err != nil {
				return nil, err
			}
			return jsonfile.Parse(path, []byte(exported))
		}
	}
	node, err := read(path)
	if err != nil {
		return nil, err
	}
	return store.ReadSession(node)
}

// hostsNamed reads hosts as people write them: with commas, and with groups among them.
func (a *app) hostsNamed(conf *config.Config, lists []string) ([]host.Host, error) {
	var names []string
	for _, list := range lists {
		for name := range strings.SplitSeq(list, ",") {
			name = strings.TrimSpace(name)
			if len(conf.ExpandGroups([]string{name})) == 0 {
				return nil, fmt.Errorf("the group %q has no hosts\nlist them under groups in %s", name, config.FileName)
			}
			names = append(names, name)
		}
	}
	return a.parseHosts(conf.ExpandGroups(names))
}

func (a *app) parseHosts(specs []string) ([]host.Host, error) {
	var hosts []host.Host
	for _, spec := range specs {
		if host.IsInventory(spec) {
			spec = a.place.Abs(spec)
			if info, err := os.Stat(spec); err != nil || info.IsDir() {
				return nil, fmt.Errorf("there is no inventory file %s\na host that ends in .py or holds a slash is taken for one", spec)
			}
		}
		parsed, err := host.Parse(spec)
		if err != nil {
			return nil, usageError{err}
		}
		if !slices.Contains(hosts, parsed) {
			hosts = append(hosts, parsed)
		}
	}
	return hosts, nil
}

// preview resolves without asking anything. It needs no host, and leaves required values unset.
func (s Selection) preview(a *app, project resolve.Project, request resolve.Request) (*plan.Plan, error) {
	if _, err := s.fill(a, project, &request); err != nil {
		return nil, err
	}
	if request.Hosts == nil {
		request.Hosts = []host.Host{{}}
	}
	if request.Cubes == nil && request.Replay == nil {
		request.Cubes = project.Catalog.IDs()
	}
	return project.Plan(a.ctx, request)
}
