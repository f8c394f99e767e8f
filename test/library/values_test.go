//go:build library

package library

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

const samplePublicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f sample"

// required holds a valid value for each variable that has no default.
var required = map[string]string{
	"USER": "bob", "HOSTNAME": "web", "PUBKEY": samplePublicKey, "KEY_NAME": "id_deploy",
	"REPO": "git@example.test:shop.git", "DOMAIN": "shop.test", "APP": "shop", "SSID": "Home",
	"TIMER": "tidy", "COMMAND": "true",
	"REPO_NAME": "extra", "REPO_URL": "https://apt.example.test", "KEY_URL": "https://apt.example.test/key",
}

// plan plans a cube for a host that is never contacted.
func plan(t *testing.T, cube string, values map[string]any) outcome {
	t.Helper()
	home := t.TempDir()
	env := map[string]any{"PASSWORD": "a long password"}
	for key, value := range required {
		env[key] = value
	}
	maps.Copy(env, values)
	writeFile(t, home+"/.nopyrc.json", string(must(json.Marshal(map[string]any{"env": env}))))
	return outcomeOf(t, nopy(t, home, nil, cube, "--dry-run", "--host", hostAddress))
}

func accepts(t *testing.T, cube string, values map[string]any) {
	t.Helper()
	if result := plan(t, cube, values); !result.Success {
		t.Errorf("%s %v\n%s", cube, values, result.output)
	}
}

func TestWrongValuesAreRefusedWhilePlanning(t *testing.T) {
	for _, test := range [][3]string{
		{"apt:install", "PACKAGES", "tree; reboot"},
		{"apt:install", "PACKAGES", "openssh-server-"},
		{"apt:install", "PACKAGES", "--purge"},
		{"admin:hostname", "HOSTNAME", ""},
		{"admin:hostname", "HOSTNAME", "web_01"},
		{"admin:hostname", "HOSTNAME", "web\n"},
		{"admin:locale", "LAYOUT", `de"`},
		{"admin:locale", "OPTIONS", "$(id)"},
		{"armor:ufw", "ALLOW_PORTS", "65536"},
		{"armor:ufw", "ALLOW_PORTS", "60000:61000"},
		{"armor:ufw", "ALLOW_PORTS", "9:8/udp"},
		{"apt:install", "PACKAGES", "tree/stable-"},
		{"ssh:authorize", "PUBKEY", "no-ptty " + samplePublicKey},
		{"git:clone", "REPO", "https://ghp_0123456789@example.test/shop.git"},
		{"caddy:spa", "DOMAIN", " "},
		{"armor:fail2ban", "IGNORE_IPS", "192.0.2.300"},
		{"user:add", "USER", "-o"},
		{"user:add", "PASSWORD", "one\nroot:two"},
		{"user:add", "GROUPS", "adm;id"},
		{"ssh:authorize", "PUBKEY", "~/.ssh/id_ed25519.pub"},
		{"ssh:authorize", "PUBKEY", samplePublicKey + "\nsecond line"},
		{"ssh:keygen", "SUFFIX", "../x"},
		{"ssh:keygen", "ALGORITHM", "dsa"},
		{"ssh:keyman", "KEY_NAME", "id_deploy.pub"},
		{"ssh:keyman", "KEY_DIR", "keys"},
		{"ssh:keyman", "HOSTS", "*"},
		{"git:clone", "REPO", "https://bob:token@example.test/shop.git"},
		{"git:clone", "REPO", "--upload-pack=id"},
		{"git:clone", "APP", "../etc"},
		{"git:clone", "BRANCH", "-f"},
		{"caddy", "TLS", "internal\n}"},
		{"caddy:spa", "DOMAIN", "shop.test {"},
		{"caddy:spa", "PORT", "0"},
		{"caddy:spa", "ROOT", "/srv/{env.HOME}"},
		{"runtime:docker", "DISTRO", "fedora"},
		{"runtime:nodevm", "VERSION", "../22"},
		{"runtime:nodevm", "MIRROR", "http://example.test/dist"},
		{"runtime:nodevm", "GLOBAL_PACKAGES", "--registry=x"},
		{"service:autostart", "SERVICE_NAME", "*"},
		{"service:autostart", "APP", ""},
		{"net:tailscale", "EXTRA_ARGS", "--ssh; reboot"},
		{"net:tailscale", "EXTRA_ARGS", "--authkey=tskey-1"},
		{"net:tailscale", "FORCE_REAUTH", "true"},
		{"net:wifi:connection", "SSID", strings.Repeat("é", 17)},
		{"net:wifi:connection", "PASSWORD", "short"},
		{"net:wifi:access-point", "PASSWORD", ""},
		{"net:wifi:access-point", "AP_IP", "192.0.2"},
		{"admin:timezone", "TIMEZONE", "../../etc/passwd"},
		{"admin:swap", "SIZE", "2"},
		{"admin:swap", "SWAP_FILE", "/dev/sda2"},
		{"admin:sysctl", "SETTINGS", "vm.swappiness"},
		{"admin:sysctl", "SETTINGS", "vm.swappiness=10 somaxconn=1"},
		{"apt:unattended", "REBOOT_AT", "24:00"},
		{"apt:unattended", "SKIP_PACKAGES", `a";`},
		{"apt:repo", "REPO_NAME", "../sources"},
		{"apt:repo", "KEY_URL", "http://apt.example.test/key"},
		{"apt:repo", "SUITE", "stable main"},
		{"user:sudo", "COMMANDS", "systemctl"},
		{"user:sudo", "COMMANDS", "/bin/id\nbob ALL=ALL"},
		{"service:timer", "TIMER", "ssh.service"},
		{"service:timer", "COMMAND", " "},
		{"service:timer", "SCHEDULE", "daily\nUnit=ssh.service"},
		{"service:timer", "TIMER_ENV", "just a password"},
	} {
		cube, key, value := test[0], test[1], test[2]
		if result := plan(t, cube, map[string]any{key: value}); result.Success || !strings.Contains(result.output, key) {
			t.Errorf("%s: want an error about %s=%q\n%s", cube, key, value, result.output)
		}
	}
	if plan(t, "user:edit", map[string]any{"GROUPS": "adm staff", "GROUPS_ABSENT": "staff"}).Success {
		t.Error("user:edit accepts a group to both join and leave")
	}
}

func TestWhatTheToolTakesIsAccepted(t *testing.T) {
	for cube, values := range map[string]map[string]any{
		"apt:install":    {"PACKAGES": "tree=2.1* curl/bookworm-backports git=1:2.39.5-0+deb12u2"},
		"armor:ufw":      {"ALLOW_PORTS": "60000:61000/udp 53"},
		"armor:fail2ban": {"BAN_TIME": "1h30m", "IGNORE_IPS": "office.example.test 2001:db8::/32"},
		"ssh:authorize":  {"PUBKEY": `restrict,command="echo \"a, b\"",from="192.0.2.*" ` + samplePublicKey},
		"git:clone":      {"REPO": "https://bob@example.test/shop.git", "APP": ".dotfiles"},
		"caddy:spa":      {"DOMAIN": "app.test, *.app.test", "ROOT": "/srv/my app"},
		"runtime:nodevm": {"GLOBAL_PACKAGES": "pm2@>=5 yarn@1.*"},
		"apt:repo":       {"REPO_URL": "https://bob@apt.example.test/core:/stable:/v1/deb/", "SUITE": "/"},
		"service:timer":  {"COMMAND": "echo $HOME $(date)", "SCHEDULE": "Mon..Fri *-*-* 06:00 Europe/Zurich"},
	} {
		accepts(t, cube, values)
	}
}

func TestValuesThatWouldMeanSomethingElseAreRefused(t *testing.T) {
	const hash = "$6$salt$IxDD3jeSOb5eB1CX5LBsqZFVkJdido3OUILO5Ifz5iwMuTS4XMS130MTSuDDl3aCI6WouIL9AjRbLCelDCy.g."
	const expands, hashed = "nopy expands no", "not a hash"
	for _, test := range [][4]string{
		{"user:add", "PASSWORD", hash, hashed},
		{"user:edit", "PASSWORD", strings.ReplaceAll(hash, "$", `\$`), hashed},
		{"user:edit", "PASSWORD", "$y$j9T$F5Jx5fExrKuPp53xLKQ..1$X3DX6M94c7o.9agCG9G317fhZg9SqC.5i5rd.RhAtQ7", hashed},
		{"user:edit", "PASSWORD", "!", hashed},
		{"user:add", "PASSWORD", "$DEPLOY_PASSWORD", expands},
		{"user:add", "PASSWORD", "$(pass show deploy)", expands},
		{"user:add", "USER", "$USER", expands},
		{"ssh:authorize", "PUBKEY", "$(cat ~/.ssh/id_ed25519.pub)", expands},
		{"ssh:keygen", "EMAIL", "$USER@example.test", expands},
		{"ssh:keyman", "KEY_DIR", "$HOME/keys", expands},
		{"ssh:keyman", "KEY_DIR", "/home/${USER}/keys", expands},
		{"git:clone", "REPO", "https://bob:secret@example.test/shop.git", "GIT_TOKEN"},
		{"apt:repo", "REPO_URL", "https://bob:secret@apt.example.test", "APT_TOKEN"},
		{"ssh:keyman", "KEY_DIR", "", "starts with /"},
		{"ssh:keyman", "KEY_NAME", "id_ed25519", "your personal key"},
		{"net:tailscale", "AUTH_KEY", "${TS_KEY}", expands},
		{"net:wifi:connection", "PASSWORD", "`cat wifi.txt`", expands},
		{"net:wifi:connection", "CONNECTION_NAME", "wifi-$HOSTNAME", expands},
	} {
		cube, key, value, reason := test[0], test[1], test[2], test[3]
		if result := plan(t, cube, map[string]any{key: value}); result.Success || !strings.Contains(result.output, reason) {
			t.Errorf("%s %s=%q: want an error with %q\n%s", cube, key, value, reason, result.output)
		}
	}
	for cube, values := range map[string]map[string]any{
		"user:add":            {"PASSWORD": "$6 for pa$$word$"},
		"net:wifi:connection": {"SSID": "Ca$h"},
		"ssh:keyman":          {"KEY_NAME": "id_ed25519", "KEY_DIR": "/home/bob/.ssh"},
	} {
		accepts(t, cube, values)
	}
}

func TestValuesOfOlderSessionsAreAccepted(t *testing.T) {
	for cube, values := range map[string]map[string]any{
		"apt:install":           {"UPDATE": false, "PACKAGES": "g++, libc6:amd64 tree=2.1.0-1"},
		"admin:locale":          {"LAYOUT": "ch", "MODEL": "pc105", "VARIANT": "", "OPTIONS": ""},
		"user:add":              {"PASSWORD": "", "GROUPS": "", "PUBKEY": ""},
		"user:edit":             {"GROUPS": "adm,staff", "GROUPS_ABSENT": ""},
		"ssh:keygen":            {"SUFFIX": "", "EMAIL": ""},
		"ssh:keyman":            {"HOSTS": "github.com gitlab.com"},
		"caddy":                 {"TLS": true},
		"caddy:spa":             {"PORT": 5432, "TLS": ""},
		"runtime:docker":        {"DISTRO": ""},
		"runtime:nodevm":        {"VERSION": 22, "ALIAS": "", "GLOBAL_PACKAGES": "pm2 yarn"},
		"service:autostart":     {"SERVICE_NAME": "", "AUTOSTART": true},
		"net:tailscale":         {"AUTH_KEY": "", "LOGIN_SERVER": "", "EXTRA_ARGS": "", "FORCE_REAUTH": false},
		"net:wifi:access-point": {"BAND": "bg", "CONNECTION_NAME": ""},
	} {
		accepts(t, cube, values)
	}
}
