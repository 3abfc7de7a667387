package phone

import (
	_ "embed"
	"strings"
	"time"
	_ "time/tzdata" // a scratch container has no zone files
)

//go:embed zones.txt
var zones string

// Zone returns the time zone of a region, or of its capital if it has several.
// It returns UTC for anything that is not a region.
func Zone(region string) *time.Location {
	for line := range strings.Lines(zones) {
		name, found := strings.CutPrefix(strings.TrimSpace(line), region+" ")
		if !found {
			continue
		}
		if zone, err := time.LoadLocation(name); err == nil {
			return zone
		}
	}
	return time.UTC
}
