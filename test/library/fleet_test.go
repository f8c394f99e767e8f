//go:build library

package library

import (
	"fmt"
	"path/filepath"
	"testing"
)

// bootNamed starts hosts with sudo at 192.0.2.11 and up, and gives them their names in the ssh config of a home.
func bootNamed(t *testing.T, home string, names []string) {
	config := ""
	for i, name := range names {
		state, number := setting(t, "STATE")+"-"+name, fmt.Sprint(11+i)
		t.Cleanup(func() { local(t, "./host", "down", state) })
		local(t, "./host", "up", setting(t, "IMAGE"), state, number, name)
		config += fmt.Sprintf("Host %s\nHostName 192.0.2.%s\nPort %s\nIdentityFile %s/key\n", name, number, sshPort, state)
	}
	path := filepath.Join(home, ".ssh/config")
	writeFile(t, path, config+"Host *\nStrictHostKeyChecking accept-new\nLogLevel ERROR\nUserKnownHostsFile "+home+"/.ssh/known_hosts\n")
	for _, name := range names {
		local(t, "ssh", "-F", path, name, "apt-get update && apt-get install -y sudo")
	}
}
