//go:build unix

package redistest

import "syscall"

// Freeze stops the process, with its sockets open, until thaw is called.
func (s *Server) Freeze() (thaw func()) {
	Must(s.t, s.process.Process.Signal(syscall.SIGSTOP))
	return func() { Must(s.t, s.process.Process.Signal(syscall.SIGCONT)) }
}
