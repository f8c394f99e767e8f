package connection

import "syscall"

// Were ssh to outlive a killed nopy, the host would go on to the next command of a batch.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}
