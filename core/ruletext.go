package core

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/smslimit/smslimit/core/phone"
)

var (
	ruleSeparator = regexp.MustCompile(`[,;\n，；]`)
	groupedCount  = regexp.MustCompile(`\b\d{1,3}(,\d{3})+\b`)
	ruleWord      = regexp.MustCompile(`[/:]|[^/:\s\p{Z}\p{Cf}]+`)
	amountAndUnit = regexp.MustCompile(`^(\d*)(\pL+?)s?$`)

	units = map[string]time.Duration{
		"second": time.Second, "sec": time.Second, "minute": time.Minute, "min": time.Minute,
		"hour": time.Hour, "hr": time.Hour, "day": day, "d": day, "week": 7 * day,
	}
)

// UnmarshalText reads rules separated by commas, semicolons or lines:
//
//	1/minute, 5/hour lock day, 10/day, abroad: 100/hour by all except CN unverified
//
// A rule is an optional "name:", then max/period, then any of "lock period",
// "by scope", "in countries", "except countries" and "unverified". A period is
// "day" for the calendar day, or a length such as "hour", "15m" or "7 days".
// Letter case and spacing do not matter.
func (rs *Rules) UnmarshalText(text []byte) error {
	var rules Rules
	ungrouped := groupedCount.ReplaceAllStringFunc(string(text), strings.NewReplacer(",", "").Replace)
	for _, line := range ruleSeparator.Split(ungrouped, -1) {
		w := words(ruleWord.FindAllString(strings.ToLower(line), -1))
		if len(w) == 0 {
			continue
		}
		rule, err := w.rule()
		if err != nil {
			return fmt.Errorf("smslimit: rule %q: %w", strings.TrimSpace(line), err)
		}
		rules = append(rules, rule)
	}
	if rules == nil {
		return errors.New("smslimit: no rules in the text")
	}
	*rs = rules
	return nil
}

// words is what is left to read of one rule.
type words []string

func (w *words) next() (word string) {
	if len(*w) > 0 {
		word, *w = (*w)[0], (*w)[1:]
	}
	return word
}

func (w *words) rule() (r Rule, err error) {
	if len(*w) > 1 && (*w)[1] == ":" {
		r.Name, *w = (*w)[0], (*w)[2:]
	}
	count := w.next()
	if r.Max, err = strconv.Atoi(strings.ReplaceAll(count, "_", "")); err != nil || r.Max < 1 {
		return r, unexpected(count, "a count of at least 1")
	}
	if word := w.next(); word != "/" && word != "per" {
		return r, unexpected(word, `"/"`)
	}
	r.Per, err = w.period(CalendarDay)
	seen := map[string]bool{}
	for err == nil && len(*w) > 0 {
		word := w.next()
		if seen[word] {
			return r, fmt.Errorf("%q is given twice", word)
		}
		seen[word] = true
		switch word {
		case "lock":
			r.Lockout, err = w.period(RestOfDay)
		case "by":
			r.By, err = w.scope()
		case "in":
			r.Countries, err = w.countries(seen["by"])
		case "except":
			r.ExceptCountries, err = w.countries(seen["by"])
		case "unverified":
			r.Unverified = true
		default:
			err = unexpected(word, "lock, by, in, except or unverified")
		}
	}
	return r, err
}

func (w *words) period(calendar time.Duration) (time.Duration, error) {
	word := w.next()
	if word == "day" {
		return calendar, nil
	}
	if _, err := strconv.Atoi(word); err == nil {
		word += w.next()
	}
	d, _ := time.ParseDuration(word)
	if m := amountAndUnit.FindStringSubmatch(word); d == 0 && m != nil {
		amount, err := strconv.ParseUint(m[1], 10, 14) // small enough not to overflow
		if m[1] == "" {
			amount, err = 1, nil
		}
		if err == nil {
			d = time.Duration(amount) * units[m[2]]
		}
	}
	if !validDuration(d) {
		return 0, unexpected(word, "a period such as minute, hour, day or 15m, up to 366 days")
	}
	return d, nil
}

func (w *words) scope() (Scope, error) {
	switch word := w.next(); {
	case word == "" || word == "/" || word == ":" || isClause(word):
		return "", unexpected(word, "a scope")
	case word == "phone":
		return ByPhone, nil
	default:
		return Scope(word), nil
	}
}

// countries must tell "by ip" from BY, Belarus.
func (w *words) countries(scopeGiven bool) (regions []string, err error) {
	for regions == nil || len(*w) > 0 && len((*w)[0]) == 2 {
		if regions != nil && !scopeGiven && (*w)[0] == "by" && len(*w) > 1 && !isClause((*w)[1]) {
			if !phone.IsRegion(strings.ToUpper((*w)[1])) {
				break
			}
			return nil, fmt.Errorf(`"by %s" could be a scope or two countries: put the scope, or BY, first`, (*w)[1])
		}
		word := w.next()
		if !phone.IsRegion(strings.ToUpper(word)) {
			return nil, unexpected(word, "a region code such as CN or GB")
		}
		regions = append(regions, strings.ToUpper(word))
	}
	return regions, nil
}

// isClause leaves out "in", which is also India.
func isClause(word string) bool {
	return word == "lock" || word == "by" || word == "except" || word == "unverified"
}

func unexpected(word, want string) error {
	if word == "" {
		return fmt.Errorf("ends where it needs %s", want)
	}
	return fmt.Errorf("%q is not %s", word, want)
}
