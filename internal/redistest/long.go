package redistest

import (
	"os"
	"testing"
)

// Long reports whether SMSLIMIT_LONG=1 asks for the slow tests too.
func Long() bool { return os.Getenv("SMSLIMIT_LONG") == "1" }

// LongOnly skips a slow test, such as one that starts a cluster, unless [Long].
func LongOnly(t testing.TB) {
	t.Helper()
	if !Long() {
		t.Skip("needs SMSLIMIT_LONG=1")
	}
}
