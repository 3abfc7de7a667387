package core_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/smslimit/smslimit/core"
)

func TestRulesFromText(t *testing.T) {
	defaults := core.DefaultRules()
	for i := range defaults {
		defaults[i].Name = ""
	}
	for text, want := range map[string]core.Rules{
		"1/minute, 5/hour lock day, 10/day":                            defaults,
		"\ufeff 1 / MIN;5\u00a0per\tHour  LOCK Day\r\n\r\n10/day,\r\n": defaults,
		"1/60s，5/1h lock day，10/day":                                   defaults,
		"Burst: 2/90 seconds lock 1h30m by phone":                      {{Name: "burst", Max: 2, Per: 90 * time.Second, Lockout: 90 * time.Minute}},
		"1,000,000/7 days by all,500/1d by Account":                    {{Max: 1e6, Per: 168 * time.Hour, By: core.ByAll}, {Max: 500, Per: 24 * time.Hour, By: "account"}},
		"9/hour except in by by ip unverified":                         {{Max: 9, Per: time.Hour, By: core.ByIP, ExceptCountries: []string{"IN", "BY"}, Unverified: true}},
		"9/hour in cn HK":                                              {{Max: 9, Per: time.Hour, Countries: []string{"CN", "HK"}}},
	} {
		var got core.Rules
		if err := got.UnmarshalText([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestRuleTextMistakesNameTheWord(t *testing.T) {
	for text, want := range map[string]string{
		"1/minute, 5/huor": `"huor" is not a period`, "five/hour": `"five"`, "0/hour": `"0"`, "5 hour": `"hour" is not "/"`,
		"5/hour lokc day": `"lokc"`, "5/hour lock": "ends where it needs a period", "5/month": `"month"`, "5/60": `"60"`,
		"5/99999999999days": `"99999999999days"`, "5/hour in UK": `"uk"`, "5/hour in CN by id": `"by id" could be`, "5/hour by unverified": `"unverified" is not a scope`, "5/hour by": "needs a scope",
		"1/minute 5/hour": `"5"`, "5/hour lock 1h lock 2h": `"lock" is given twice`, " , ": "no rules",
	} {
		if err := new(core.Rules).UnmarshalText([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestRulesFromAConfigFileGetNames(t *testing.T) {
	var config struct{ Rules core.Rules }
	must(t, json.Unmarshal([]byte(`{"rules": "1/minute, 3/10m, 10/day, 20/24h, 99/hour by all except us unverified"}`), &config))
	status, err := newLimiter(t, core.Options{Rules: config.Rules}).Status(t.Context(), number(0))
	must(t, err)
	for i, want := range []string{"minute", "10m", "day", "24h", "all-hour-unverified-except-US"} {
		if status[i].Rule != want {
			t.Errorf("rule %d is named %q, want %q", i, status[i].Rule, want)
		}
	}
}
