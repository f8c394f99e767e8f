package connection

import (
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

// passwords returns the lines that sudo and su may read from their input, in that order.
func (b Become) passwords() []string {
	return slices.Concat(when(b.Sudo && b.SudoPassword != "", b.SudoPassword), when(b.SuUser != "" && b.SuPassword != "", b.SuPassword))
}

// prefix returns the quoted words of the programs that take a command as their arguments.
func (b Become) prefix() []string {
	user := func(name string) []string { return when(name != "", "-u", shellescape.Quote(name)) }
	return slices.Concat(
		when(b.Doas, slices.Concat([]string{"doas", "-n"}, user(b.DoasUser))...),
		when(b.Dzdo, slices.Concat([]string{"dzdo", "-H", "-n"}, user(b.DzdoUser))...),
		when(b.Sudo, slices.Concat([]string{"sudo", "-H"}, when(b.SudoPassword == "", "-n"), when(b.SudoPassword != "", "-k", "-S", "-p", "''"),
			when(b.SudoLogin, "-i"), when(b.SudoKeepEnv, "-E"), user(b.SudoUser))...),
	)
}

func (b Become) wrap(command string) string {
	words := []string{command}
	if b.SuUser != "" {
		words = slices.Concat([]string{"su"}, when(b.SuLogin, "-l"), when(b.SuKeepEnv, "-m"),
			when(b.SuShell != "", "-s", `"$(command -v `+shellescape.Quote(b.SuShell)+`)"`),
			[]string{shellescape.Quote(b.SuUser), "-c", shellescape.Quote(command)})
	}
	prefix := b.prefix()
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
