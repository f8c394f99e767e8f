package host

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var functionName = regexp.MustCompile(`^([A-Za-z_]\w*(?:\.\w+)*)[.:]([A-Za-z_]\w*)$`)

// IsInventory reports whether spec is the path of a pyinfra inventory file, or FOLDER/MODULE:FUNCTION.
func IsInventory(spec string) bool {
	return !strings.HasPrefix(spec, "@") && (strings.HasSuffix(spec, ".py") || strings.Contains(spec, "/"))
}

// AnchorFunction returns FOLDER/MODULE:FUNCTION for a name such as fleet.hosts, if a module in the folder defines that.
// Any other name is a host's, and is returned as it is.
func AnchorFunction(spec, dir string) string {
	parts := functionName.FindStringSubmatch(spec)
	if parts == nil || IsInventory(spec) {
		return spec
	}
	anchored := filepath.Join(dir, parts[1]+":"+parts[2])
	source, err := os.ReadFile(InventoryFile(anchored))
	if err != nil || !regexp.MustCompile(`(?m)^(def\s+)?`+parts[2]+`\b`).Match(source) {
		return spec
	}
	return anchored
}

// InventoryFunction splits an inventory that is a function. For a file it returns nothing.
func InventoryFunction(spec string) (dir, function string) {
	dir, function = filepath.Split(spec)
	if IsInventory(spec) && strings.Contains(function, ":") && functionName.MatchString(function) {
		return filepath.Clean(dir), function
	}
	return "", ""
}

// InventoryFile returns the file that defines an inventory.
func InventoryFile(spec string) string {
	dir, function := InventoryFunction(spec)
	if function == "" {
		return spec
	}
	module, _, _ := strings.Cut(function, ":")
	path := filepath.Join(dir, strings.ReplaceAll(module, ".", "/"))
	if _, err := os.Stat(filepath.Join(path, "__init__.py")); err == nil {
		return filepath.Join(path, "__init__.py")
	}
	return path + ".py"
}

// NameOf returns the name of the machine that a login by that name leads to, which for an inventory is one of many.
func (h Host) NameOf(login string) string {
	if h.IsMany() {
		return login
	}
	return h.Name
}

// IsMany reports whether the host stands for a list of hosts that only pyinfra can read, each with data of its own.
func (h Host) IsMany() bool {
	return IsInventory(h.Name) || strings.HasPrefix(h.Name, "@terraform") || strings.HasPrefix(h.Name, "@vagrant")
}
