package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"nopy/model/secret"
	"nopy/project/config"
	"nopy/store"
)

type manSection struct {
	title string
	terms [][2]string
}

var manSections = []manSection{
	{"ENVIRONMENT", [][2]string{
		{secret.Variable("") + "KEY", "Supplies the declared secret KEY, above the config's env."},
		{strings.Join(secret.LoginVariables, ", "), "Passwords for unattended runs."},
		{"NOPY_PROFILE", "The default for --profile."},
		{"NOPY_SAFE_DIRS", "Folders of other users whose config nopy may load, separated by colons."},
		{"NOPY_NO_FORK", "When 1, each worker is a fresh Python, as on macOS."},
		{"NOPY_PROJECT_COMMIT, NOPY_PROJECT_DIRTY", "Set for each deploy script: the project's commit, and true if its files differ from that."},
		{"NOPY_PRIVATE_FILES", "Set for each deploy script: as JSON, the files that secretSources and envFiles name in any profile."},
		{"NOPY_RUN, NOPY_ON_FAILURE", "Set for each step: an id that is unique to the run and kept by its resumes, and 1 in an onFailure hook."},
		{"NO_COLOR", "Turns colour off."},
		{"XDG_CACHE_HOME", "Holds nopy's cache: the index of cubes, the built-in library and its own pyinfra."},
		{"XDG_STATE_HOME", "Holds the key with which a resume compares secrets."},
	}},
	{"FILES", [][2]string{
		{config.FileName, "The configuration: the one in the home folder, then each from the root down to the working directory. " +
			"Its hostsFrom and secretSources name further files, or commands, that give hosts and secrets."},
		{store.HistoryName, "The sessions that were deployed from the working directory."},
		{store.StateName + "/runs", "The journal of each run: its events and each step's output."},
		{"~/.local/state/nopy", "On each host: the record of runs, the open turns and the owed restarts. hostStateDir names another folder."},
	}},
	{"EXIT STATUS", exitMeanings()},
}

// ManPage returns the manual page, made from the grammar that parses the command line.
func ManPage() []byte {
	model := newParser(&grammar{}).Model
	var page roff
	page.WriteString(".TH NOPY 1\n.SH NAME\nnopy \\- a task runner for servers\n.SH SYNOPSIS\n.B nopy\n[COMMAND] [ARGUMENT...] [FLAG...]\n.SH DESCRIPTION\n")
	page.prose(model.Help)
	page.WriteString(".SH OPTIONS\n")
	page.arguments(model.Node)
	page.WriteString(".SH COMMANDS\n")
	for _, command := range model.Children {
		fmt.Fprintf(&page, ".SS \"nopy %s\"\n", escapeRoff(command.Summary()))
		page.prose(strings.TrimSpace(command.Help + "\n\n" + command.Detail))
		page.arguments(command)
	}
	for _, section := range manSections {
		fmt.Fprintf(&page, ".SH %s\n", section.title)
		for _, term := range section.terms {
			page.term(term[0], term[1])
		}
	}
	return []byte(page.String())
}

type roff struct{ strings.Builder }

func escapeRoff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n", "\n\\&").Replace(text)
}

// prose writes paragraphs, and keeps the lines of an indented one.
func (r *roff) prose(text string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if strings.HasPrefix(paragraph, " ") {
			fmt.Fprintf(r, ".PP\n.nf\n%s\n.fi\n", escapeRoff(paragraph))
		} else {
			fmt.Fprintf(r, ".PP\n%s\n", escapeRoff(paragraph))
		}
	}
}

func (r *roff) arguments(node *kong.Node) {
	for _, positional := range node.Positional {
		r.term(positional.Summary(), positional.Help)
	}
	for _, flag := range node.Flags {
		name := flag.String()
		if flag.Tag.Negatable != "" {
			name += ", --no-" + flag.Name
		}
		r.term(name, flag.Help)
	}
}

func (r *roff) term(name, meaning string) {
	fmt.Fprintf(r, ".TP\n\\fB%s\\fR\n%s\n", escapeRoff(name), escapeRoff(meaning))
}
