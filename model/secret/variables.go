package secret

import "strings"

// The environment variables that carry secrets to nopy.
const (
	VariablePrefix       = "NOPY_SECRET_"
	SSHPasswordVariable  = "NOPY_SSH_PASSWORD"
	SudoPasswordVariable = "NOPY_SUDO_PASSWORD"
	PassphraseVariable   = "NOPY_SSH_KEY_PASSPHRASE"
)

// Variable returns the name of the environment variable that supplies a key.
func Variable(key string) string {
	return VariablePrefix + strings.Map(func(r rune) rune {
		if r > '~' || !isWordly(r) {
			return '_'
		}
		return r
	}, key)
}
