package redisstore

import (
	"crypto/sha1"
	"embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/smslimit/smslimit/core/internal/store"
)

// An action is what the script does for each request of a run.
type action string

const (
	// In lua/take.lua.
	take action = "take"
	peek action = "peek"

	// In lua/release.lua.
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

// Lua defines its functions anew on every run, so a run gets only the files that it needs.
var (
	script = withConstants(lua("start", "first", "usage", "header", "format1") +
		"if hasFormat2 then\n" + lua("format2") + "end\n" + lua("keys") +
		"if action == 'take' or action == 'peek' then\n" + lua("compact", "judge", "take") +
		"else\n" + lua("release") + "end\n")
	scriptSHA = fmt.Sprintf("%x", sha1.Sum([]byte(script)))
)

func lua(names ...string) string {
	var b strings.Builder
	for _, name := range names {
		text, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		b.Write(text)
	}
	return b.String()
}

// withConstants puts Go's constants in the place of the script's names in capitals.
func withConstants(text string) string {
	constants := map[string]string{"DAMAGED": strconv.Quote(answerDamaged), "UNVERIFIED_LINKS": unverifiedLinks()}
	for name, value := range map[string]int{
		"MIDNIGHT": store.Midnight, "EARN_UNIT": store.EarnUnit,
		"EXACT_MAX": store.ExactMax, "MERGE_SLICES": store.MergeSlices, "MIN_COMPACT": store.MinCompact,
		"SLIDING_1": sliding1, "DAILY_1": daily1, "SLIDING_2": sliding2, "DAILY_2": daily2,
		"HEADER_SIZE": headerSize, "ENTRY_SIZE": entrySize, "MAX_TOP_BYTE": maxTopByte,
		"SINGLE_SIZE": singleSize, "MERGED_SIZE": mergedSize, "MERGED_MARK": mergedMark, "LINK_SIZE": linkSize,
		"RUN_ARGUMENTS": runArguments, "NOT_JUDGED": notJudged, "REFUSED": refused, "ALLOWED": allowed, "FIRST_SEND": firstSend,
	} {
		constants[name] = strconv.Itoa(value)
	}
	return regexp.MustCompile(`\b[A-Z][A-Z_0-9]+\b`).ReplaceAllStringFunc(text, func(name string) string {
		if value, ok := constants[name]; ok {
			return value
		}
		return name
	})
}

// unverifiedLinks returns the kinds of link that Verified follows, as a Lua set.
func unverifiedLinks() string {
	var members []string
	for number, kind := range linkKinds {
		if kind.onVerify != "" {
			members = append(members, fmt.Sprintf("[%d] = true", number))
		}
	}
	return "{ " + strings.Join(members, ", ") + " }"
}
