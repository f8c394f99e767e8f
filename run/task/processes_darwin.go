package task

import "golang.org/x/sys/unix"

func allProcesses() (pids []int) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // without them, only the script's own group is reached
	for _, process := range processes {
		pids = append(pids, int(process.Proc.P_pid))
	}
	return pids
}
