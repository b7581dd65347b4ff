package sqlite

import (
	"os"
	"syscall"
)

// bootID is new each time that the kernel starts. It is empty if it cannot be read.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}

// syncData leaves out the file's times, which would cost the file system a commit of its own.
func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", syscall.Fdatasync(int(file.Fd())))
}
