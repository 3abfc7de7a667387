package redisstore

import (
	"crypto/sha1"
	"embed"
	"fmt"
	"strings"

	"github.com/smslimit/smslimit/core/internal/store"
)

// An action is what the script does for each request of a run: see lua/main.lua.
type action string

const (
	take    action = "take"
	peek    action = "peek"
	read    action = "read"
	erase   action = "delete"
	verify  action = "verify"
	remove  action = "remove"
	undo    action = "undo"
	uncount action = "uncount"
	earn    action = "earn" // uncount, and count as earned
)

//go:embed lua
var luaFiles embed.FS

var (
	script    = assemble("start", "first", "usage", "record", "format", "keys", "judge", "release", "main")
	scriptSHA = fmt.Sprintf("%x", sha1.Sum([]byte(script)))
)

func assemble(names ...string) string {
	var b strings.Builder
	for _, constant := range []struct {
		name  string
		value int
	}{
		{"MIDNIGHT", store.Midnight}, {"EARN_UNIT", store.EarnUnit},
		{"EXACT_MAX", store.ExactMax}, {"MERGE_SLICES", store.MergeSlices}, {"MIN_COMPACT", store.MinCompact},
		{"SLIDING_1", sliding1}, {"DAILY_1", daily1}, {"SLIDING_2", sliding2}, {"DAILY_2", daily2},
		{"HEADER_SIZE", headerSize}, {"SINGLE_SIZE", singleSize}, {"MERGED_SIZE", mergedSize}, {"MERGED_MARK", mergedMark}, {"LINK_SIZE", linkSize},
		{"REFUSED", refused}, {"ALLOWED", allowed}, {"FIRST_SEND", firstSend},
	} {
		fmt.Fprintf(&b, "local %s = %d\n", constant.name, constant.value)
	}
	fmt.Fprintf(&b, "local DAMAGED = %q\n", answerDamaged)

	b.WriteString("local UNVERIFIED_LINKS = {")
	for number, kind := range linkKinds {
		if kind.onVerify != "" {
			fmt.Fprintf(&b, " [%d] = true,", number)
		}
	}
	b.WriteString(" }\n")

	for _, name := range names {
		text, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		b.Write(text)
	}
	return b.String()
}
