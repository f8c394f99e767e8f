package reliability

import "testing"

// These run in a network namespace with no interface up, so no query leaves the machine.
func TestUnresolvableHostFails(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"deploy":          "nopy a --host nowhere.invalid",
		"check":           "nopy a --host nowhere.invalid --check",
		"printed script":  "nopy a --host nowhere.invalid -P | sh",
		"in an inventory": "nopy a --host inventory.py",
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			needNamespace(t, "--net")
			p.Cube("a", "", "")
			p.Write("inventory.py", `hosts = ["@local", "nowhere.invalid"]`)
			contains(t, finish(t, 1, p.program("unshare", "--net", "sh", "-c", script)), "nowhere.invalid")
		})
	}
}
