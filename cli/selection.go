package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"nopy/cli/report"
	"nopy/internal/jsonfile"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
	"nopy/resolve"
	"nopy/store"
)

// HostFlags holds the flags that say which hosts a command is about.
type HostFlags struct {
	Host  []string `placeholder:"HOST" sep:"none" help:"A name, user@host:port, ssh alias, connector (@local, @docker/IMAGE), inventory file, group or pattern (web-[01:04], web[0], web-*, !web-03). Repeat it or use commas."`
	Limit []string `placeholder:"PATTERN" sep:"none" help:"Of the hosts that --host and a target's stages choose, take only these."`
}

// PartFlags holds the flags that say which cubes of a plan run.
type PartFlags struct {
	Only []string `placeholder:"PATTERN" help:"Run only the cubes that match, such as 'db:*', with the rest of their turns and the local tasks that they wait for."`
	Skip []string `placeholder:"PATTERN" help:"Leave out the cubes that match, with the rest of their turns."`
}

// Selection holds the flags that say which hosts and cubes, and which recorded run, a command is about.
type Selection struct {
	HostFlags
	PartFlags
	RepeatLast  bool   `short:"R" xor:"replay" help:"Replay the last recorded run."`
	History     string `short:"H" xor:"replay" placeholder:"ID" help:"Replay the recorded run with this id."`
	LoadSession string `short:"l" xor:"replay" placeholder:"FILE" help:"Replay a session file (JSON or .mjs)."`
}

// replay is a recorded run to do again.
type replay struct {
	session *store.Session
	// entry is the id of its entry, if it is from the history, and resumes the run that it continues, if any.
	entry   string
	resumes *store.Run
}

func (s Selection) replays() bool { return s.RepeatLast || s.History+s.LoadSession != "" }

// open reads the run to replay, if any. It comes before the configuration, since it says which profile that has.
func (s Selection) open(a *app, request *resolve.Request, resume bool) (opened replay, err error) {
	switch {
	case (resume || s.replays()) && request.Cubes != nil:
		return opened, usageErrorf("a replay takes its cubes from the session, so %s cannot be named with it", request.Cubes[0])
	case resume:
		if opened.resumes, err = a.history().ToResume(s.History); err == nil {
			opened.session, opened.entry = opened.resumes.Session, opened.resumes.Entry
		}
	case s.LoadSession != "":
		opened.session, err = a.readSession(a.place.Abs(s.LoadSession))
	case s.replays():
		var found store.Entry
		found, opened.session, err = a.history().Find(a.history().EntryOf(s.History))
		opened.entry = found.ID
	}
	request.Replay = opened.session
	request.Limit = s.Limit
	request.Part = plan.Part(s.PartFlags)
	if err != nil || opened.session == nil {
		return opened, err
	}
	if opened.session.Removal != request.Removal {
		return opened, errOtherCommand(opened)
	}
	request.NoDeps = request.NoDeps || opened.session.NoDeps
	if version := opened.session.Version; version != "" && version != store.Version {
		a.console.Warn(fmt.Sprintf("the session has version %s, which this nopy does not know; reading it as version %s", version, store.Version))
	}
	return opened, a.takeProfile(opened.session)
}

func errOtherCommand(opened replay) error {
	if opened.resumes == nil {
		return errors.New("the session is that of `nopy uninstall`, which is never replayed\nname the cubes")
	}
	earlier := opened.resumes
	return fmt.Errorf("run %s (%s) belongs to another command\ncontinue it with: %s", earlier.ID, earlier.Session.Name, report.ResumeCommand(earlier.ID, earlier.Session.Removal))
}

// takeProfile has a replay use the profile that it was recorded with. A session written by hand may be used with any.
func (a *app) takeProfile(session *store.Session) error {
	given, recorded := a.place.Profile, session.Profile
	if given != "" && given != recorded && (recorded != "" || session.ListsNamedCubes()) {
		with := "no profile"
		if recorded != "" {
			with = "the profile " + recorded
		}
		return fmt.Errorf("the run was recorded with %s, and cannot be replayed with %s\nleave out --profile and NOPY_PROFILE, or name the cubes to start a new run", with, given)
	}
	a.place.Profile = cmp.Or(given, recorded)
	return nil
}

// fillHosts adds to a request the hosts that the flags, or else its session, name.
func (s Selection) fillHosts(a *app, project resolve.Project, request *resolve.Request) (err error) {
	switch replay := request.Replay; {
	case s.Host != nil:
		request.Hosts, err = a.hostsNamed(project.Config, s.Host)
	case replay == nil || len(replay.Hosts) == 0:
	case replay.ListsNamedCubes():
		request.HostsAreRecorded = true
		request.Hosts, err = a.parseHosts(replay.Hosts) // its groups were expanded when it was recorded
	default:
		request.Hosts, err = a.hostsNamed(project.Config, replay.Hosts)
	}
	return err
}

// checkMaySaveTo keeps a session from replacing a file of another kind.
func (a *app) checkMaySaveTo(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // saving reports a path that cannot be written
	}
	if _, err := a.readSession(path); err != nil {
		return fmt.Errorf("cannot save the session to %s: that file exists and is not a session\nname another file, or delete that one first", path)
	}
	return nil
}

func (a *app) readSession(path string) (*store.Session, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("cannot read the session: %w\ncheck the path after --load-session", err)
	}
	read := jsonfile.Read
	if store.IsModule(path) {
		read = func(path string) (*jsonfile.Node, error) {
			project, _ := a.configure() // the command reports its errors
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

// hostsNamed reads hosts as people write them: with commas, and with groups and patterns among them.
func (a *app) hostsNamed(conf *config.Config, patterns []string) ([]host.Host, error) {
	selector := &config.Selector{Config: conf, AnyName: true}
	specs, err := selector.Select(patterns)
	if err == nil {
		err = selector.CheckProfile(specs)
	}
	if err != nil {
		return nil, err
	}
	return a.parseHosts(specs)
}

func (a *app) parseHosts(specs []string) ([]host.Host, error) {
	var hosts []host.Host
	seen := map[host.Host]bool{}
	for _, spec := range specs {
		spec = host.AnchorFunction(spec, a.place.Dir)
		if host.IsInventory(spec) {
			spec = a.place.Abs(spec)
			if info, err := os.Stat(host.InventoryFile(spec)); err != nil || info.IsDir() {
				return nil, fmt.Errorf("there is no inventory file %s\na host that ends in .py or holds a slash is taken for one", spec)
			}
		}
		parsed, err := host.Parse(spec)
		if err != nil {
			return nil, usageError{err}
		}
		if !seen[parsed] {
			seen[parsed] = true
			hosts = append(hosts, parsed)
		}
	}
	return hosts, nil
}

// preview resolves without asking anything. It needs no host, and leaves required values unset.
func (s Selection) preview(a *app, request resolve.Request) (project resolve.Project, resolved *plan.Plan, err error) {
	if _, err = s.open(a, &request, false); err != nil {
		return project, nil, err
	}
	if project, err = a.loadProject(); err != nil {
		return project, nil, err
	}
	resolved, err = s.previewIn(a, project, request)
	return project, resolved, err
}

func (s Selection) previewIn(a *app, project resolve.Project, request resolve.Request) (*plan.Plan, error) {
	if err := cmp.Or(a.readNames(project, &request), s.fillHosts(a, project, &request)); err != nil {
		return nil, err
	}
	if request.Cubes == nil && request.Replay == nil {
		request.Cubes = project.Catalog.IDs()
		request.InspectOnly = true
	}
	if request.Hosts == nil && project.NeedsHosts(request) {
		request.Hosts = []host.Host{{}}
	}
	resolved, err := project.Plan(a.ctx, request)
	if err != nil {
		return nil, err
	}
	a.console.Scope(project.Config.Profile, resolved)
	return resolved.Limited(), nil
}
