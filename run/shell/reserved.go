package shell

import "fmt"

// bashVariables are those that bash sets over what it inherits. Once unset, they are variables like any other.
var bashVariables = []string{"BASH", "BASHPID", "EPOCHREALTIME", "EPOCHSECONDS", "HISTCMD", "LINENO", "RANDOM", "SECONDS", "SRANDOM"}

func reservedByBash(values map[string]string) (names []string) {
	for _, name := range bashVariables {
		if _, isValue := values[name]; isValue {
			names = append(names, name)
		}
	}
	return names
}

// copyValues is for the sh that starts bash. The values stay off the command line.
func copyValues(names []string) (code string) {
	for _, name := range names {
		code += fmt.Sprintf(`export nopy_%[1]s="$%[1]s"; `, name)
	}
	return code
}

// restoreValues has bash take the copies.
func restoreValues(names []string) (code string) {
	for _, name := range names {
		code += fmt.Sprintf(`unset %[1]s; export %[1]s="$nopy_%[1]s"; unset nopy_%[1]s; `, name)
	}
	return code
}
