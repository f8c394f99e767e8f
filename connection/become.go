package connection

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Become says whom a command runs as. Its JSON form has the names of pyinfra's arguments.
type Become struct {
	Sudo        bool   `json:"_sudo"`
	SudoUser    string `json:"_sudo_user"`
	SudoLogin   bool   `json:"_use_sudo_login"`
	SudoKeepEnv bool   `json:"_preserve_sudo_env"`
	// SudoPassword may be left out: it is asked for when a host first wants it.
	SudoPassword string `json:"_sudo_password"`
	// UnlessRoot leaves sudo out where the login is root.
	UnlessRoot bool `json:"-"`

	SuUser     string `json:"_su_user"`
	SuLogin    bool   `json:"_use_su_login"`
	SuKeepEnv  bool   `json:"_preserve_su_env"`
	SuShell    string `json:"_su_shell"`
	SuPassword string `json:"_su_password"`

	Doas     bool   `json:"_doas"`
	DoasUser string `json:"_doas_user"`
	Dzdo     bool   `json:"_dzdo"`
	DzdoUser string `json:"_dzdo_user"`
}

func (b Become) changesUser() bool { return b.Sudo || b.Doas || b.Dzdo || b.SuUser != "" }

// sudoMode is how a command starts sudo.
type sudoMode string

const (
	plainSudo sudoMode = "plain"
	// promptingSudo leaves its prompt to nopy. A console needs that, since sudo treats a terminal well only if that is its input.
	promptingSudo sudoMode = "prompt"

	// These are the modes of sudo.sh.
	checkingSudo sudoMode = "look"
	guardedSudo  sudoMode = "run"
	leavingSudo  sudoMode = "leave"
)

func (w sudoMode) readsPassword() bool { return w == guardedSudo || w == leavingSudo }

// sudoWords returns the quoted words that run their arguments through sudo.
func (b Become) sudoWords(transport sudoMode) []string {
	program := slices.Concat(sudoGuard(), []string{string(transport), shellescape.Quote(cmp.Or(b.SudoUser, "root"))})
	switch transport {
	case plainSudo:
		program = []string{"sudo", "-H", "-n"}
	case promptingSudo:
		program = []string{"sudo", "-H", "-S", "-p", sudoPrompt}
	}
	return slices.Concat(program, when(b.SudoPassword != "", "-k"), when(b.SudoLogin, "-i"), when(b.SudoKeepEnv, "-E"), userFlag(b.SudoUser),
		when(transport.readsPassword(), b.through(`echo nopy-started >&2; exec "$@"`)...))
}

// through returns the quoted words that have a script, as the other user, start their arguments.
func (b Become) through(script string) []string {
	if b.SudoLogin { // sudo -i lets the login shell expand every dollar sign
		script = "eval \"`printf '" + strings.ReplaceAll(script, "$", `\044`) + "'`\""
	}
	return []string{"sh", "-c", shellescape.Quote(script), "sh"}
}

func userFlag(name string) []string { return when(name != "", "-u", shellescape.Quote(name)) }

func (b Become) wrap(command string, transport sudoMode) string {
	words := []string{command}
	if b.SuUser != "" {
		words = slices.Concat([]string{"su"}, when(b.SuLogin, "-l"), when(b.SuKeepEnv, "-m"),
			when(b.SuShell != "", "-s", `"$(command -v `+shellescape.Quote(b.SuShell)+`)"`),
			[]string{shellescape.Quote(b.SuUser), "-c", shellescape.Quote(command)})
	}
	prefix := slices.Concat(
		when(b.Doas, slices.Concat([]string{"doas", "-n"}, userFlag(b.DoasUser))...),
		when(b.Dzdo, slices.Concat([]string{"dzdo", "-H", "-n"}, userFlag(b.DzdoUser))...),
	)
	if b.Sudo {
		prefix = append(prefix, b.sudoWords(transport)...)
	}
	if b.UnlessRoot {
		prefix = append([]string{"sh", "-c", shellescape.Quote(skipAsRoot), strconv.Itoa(len(prefix))}, prefix...)
	}
	return strings.Join(append(prefix, words...), " ")
}

// skipAsRoot drops as many words as $0 says. The command then gets as little of the environment as sudo would leave it.
const skipAsRoot = `[ "$(id -u)" = 0 ] || exec "$@"; shift "$0"; ` +
	`exec env -i PATH="$PATH" HOME="$HOME" USER=root LOGNAME=root ${LANG:+"LANG=$LANG"} "$@"`

func when(condition bool, words ...string) []string {
	if condition {
		return words
	}
	return nil
}
