package secret

import "strings"

// The environment variables that carry secrets to nopy.
const (
	VariablePrefix       = "NOPY_SECRET_"
	SSHPasswordVariable  = "NOPY_SSH_PASSWORD"
	SudoPasswordVariable = "NOPY_SUDO_PASSWORD"
	PassphraseVariable   = "NOPY_SSH_KEY_PASSPHRASE"
)

// LoginVariables are those that hold the passwords of a login.
var LoginVariables = []string{SSHPasswordVariable, SudoPasswordVariable, PassphraseVariable}

// Variable returns the name of the environment variable that supplies a key.
func Variable(key string) string {
	return VariablePrefix + strings.Map(func(r rune) rune {
		if r > '~' || !isAlphanumeric(r) {
			return '_'
		}
		return r
	}, key)
}
