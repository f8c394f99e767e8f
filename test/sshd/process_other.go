//go:build !linux

package sshd

import "syscall"

// Elsewhere only Stop ends the server.
func dieWithParent() *syscall.SysProcAttr { return nil }
