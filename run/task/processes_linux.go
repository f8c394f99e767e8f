package task

import (
	"os"
	"strconv"
)

func allProcesses() (pids []int) {
	entries, _ := os.ReadDir("/proc") // without it, only the script's own group is reached
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
