package connection

import (
	"fmt"
	"nopy/internal/environ"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// otherHome is a $HOME that is not the account's home. ssh would ignore it, so nopy points ssh to its files.
type otherHome struct{ path, account string }

// accountHome avoids os/user where it can: without cgo that answers from $HOME for an account that /etc/passwd lacks.
var accountHome = sync.OnceValue(func() string {
	if entry, err := exec.Command("getent", "passwd", strconv.Itoa(os.Getuid())).Output(); err == nil && strings.Count(string(entry), ":") >= 6 {
		return strings.Split(string(entry), ":")[5]
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return ""
})

// findOtherHome returns nil where ssh finds $HOME by itself.
func findOtherHome(env []string) *otherHome {
	home := environ.Map(env)["HOME"]
	named, err := os.Stat(home)
	if own, _ := os.Stat(accountHome()); err != nil || os.SameFile(named, own) {
		return nil
	}
	return &otherHome{home, accountHome()}
}

func (h *otherHome) file(name string) string { return filepath.Join(h.path, ".ssh", name) }

// existing spells a file below each home that has it, since ssh complains of the others. A name with tokens may be anywhere.
func (h *otherHome) existing(name string) (files []string) {
	for _, home := range []string{h.path, h.account} {
		if _, err := os.Stat(filepath.Join(home, name)); err == nil || strings.ContainsAny(name, "%$") {
			files = append(files, configWord(strings.ReplaceAll(home, "%", "%%")+"/"+name))
		}
	}
	return files
}

var defaultKeys = []string{"id_rsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"}

// writeConfig writes a config that includes the real ones. Only a file reaches the ssh of a jump host too.
// The target's own keys are left to options, which can tell whether its config names any.
func (h *otherHome) writeConfig(path string, target Target) error {
	_ = os.Mkdir(h.file(""), 0o700) // ssh makes only the account's; without it, it says that it cannot save a key
	included := []string{h.file("config"), filepath.Join(h.account, ".ssh", "config"), "/etc/ssh/ssh_config"}
	if target.ConfigFile != "" {
		included = []string{target.ConfigFile}
	}
	var config strings.Builder
	for i, file := range included {
		// Include takes a pattern, in which only a newer ssh expands % and $. No spelling suits them all.
		if strings.ContainsAny(file, `%$*?[\`) {
			link := fmt.Sprint(path, ".", i)
			if err := os.Symlink(file, link); err != nil {
				return err
			}
			file = link
		}
		fmt.Fprintf(&config, "Include %s\n", configWord(file))
	}
	fmt.Fprintf(&config, "UserKnownHostsFile %s ~/.ssh/known_hosts\nHost * %s\n", configPath(h.file("known_hosts")), configWord("!"+target.Name))
	for _, key := range defaultKeys {
		for _, file := range h.existing(".ssh/" + key) {
			fmt.Fprintf(&config, "IdentityFile %s\n", file)
		}
	}
	return os.WriteFile(path, []byte(config.String()), 0o600)
}

// options repeat each file that the settings name below ~, as a file below $HOME.
func (h *otherHome) options(s settings) (options []string) {
	for _, keyword := range []string{"identityfile", "certificatefile"} {
		for _, file := range s[keyword] {
			if rest, found := strings.CutPrefix(file, "~/"); found {
				for _, file := range h.existing(rest) {
					options = append(options, "-o", keyword+"="+file)
				}
			}
		}
	}
	// ssh has expanded ~ in these already.
	files, accounts := strings.Fields(s.get("userknownhostsfile")), filepath.Join(h.account, ".ssh")+"/"
	if len(files) > 0 && strings.HasPrefix(files[0], accounts) {
		files = slices.Insert(files, 0, configPath(h.file(strings.TrimPrefix(files[0], accounts))))
		options = append(options, "-o", "UserKnownHostsFile="+strings.Join(files, " "))
	}
	return options
}
