package connection

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"nopy/model/host"
)

// Target says where and how to log in. What it leaves out is up to ssh's configuration.
// Its JSON form has the names of pyinfra's host data. Its paths are absolute.
type Target struct {
	Name           string `json:"ssh_hostname"`
	User           string `json:"ssh_user"`
	Port           int    `json:"ssh_port"`
	Password       string `json:"ssh_password"`
	KeyFile        string `json:"ssh_key"`
	Passphrase     string `json:"ssh_key_password"`
	ConfigFile     string `json:"ssh_config_file"`
	KnownHostsFile string `json:"ssh_known_hosts_file"`
	HostKeyPolicy  string `json:"ssh_strict_host_key_checking"`
	Agent          Switch `json:"ssh_allow_agent"`
	DefaultKeys    Switch `json:"ssh_look_for_keys"`
	ForwardAgent   Switch `json:"ssh_forward_agent"`
	ConnectSeconds int    `json:"connect_timeout"`
	Retries
}

// Switch is On, Off, or empty for no opinion.
type Switch string

// The positions of a Switch, as ssh spells them.
const (
	On  Switch = "yes"
	Off Switch = "no"
)

// UnmarshalJSON reads a boolean.
func (s *Switch) UnmarshalJSON(text []byte) error {
	*s = map[string]Switch{"true": On, "false": Off}[string(text)]
	return nil
}

// TargetOf returns the target of a plain SSH host. The password counts only if auth asks for one.
func TargetOf(h host.Host, auth host.Auth, password string) Target {
	target := Target{Name: h.Name, User: cmp.Or(h.User, auth.User), Port: cmp.Or(h.Port, auth.Port), KeyFile: auth.KeyFile}
	if auth.UsePassword {
		target.Password = password
	}
	return target
}

func (t Target) options() []string {
	return slices.Concat(
		when(t.User != "", "-l", t.User),
		when(t.Port != 0, "-p", strconv.Itoa(t.Port)),
		when(t.KeyFile != "", "-o", "IdentityFile="+configPath(t.KeyFile), "-o", "IdentitiesOnly=yes"),
		when(t.KnownHostsFile != "", "-o", "UserKnownHostsFile="+configPath(t.KnownHostsFile)),
		when(t.HostKeyPolicy != "", "-o", "StrictHostKeyChecking="+t.HostKeyPolicy),
		when(t.ConnectSeconds != 0, "-o", "ConnectTimeout="+strconv.Itoa(t.ConnectSeconds)),
		when(t.Agent == Off, "-o", "IdentityAgent=none"),
		when(t.DefaultKeys == Off, "-o", "IdentityFile=none"),
		when(t.ForwardAgent != "", "-o", "ForwardAgent="+string(t.ForwardAgent)),
		when(t.Password != "" || t.Passphrase != "", "-o", "BatchMode=no"),
	)
}

// configPath quotes a path for an option in which ssh expands tokens.
func configPath(path string) string { return configWord(strings.ReplaceAll(path, "%", "%%")) }

func configWord(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
}
