//go:build !unix

package redistest

// Freeze skips the test: only Unix can stop a process.
func (s *Server) Freeze() (thaw func()) {
	s.t.Skip("needs SIGSTOP")
	return nil
}
