package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/smslimit/smslimit/core/phone"
)

const defaultTimeout = 500 * time.Millisecond

// Options configure a [Limiter]. The zero value applies [DefaultRules] in
// memory, to numbers that have a country code.
type Options struct {
	// Store keeps the counts. Nil is NewMemoryStore(0), which limits one process.
	Store Store

	// Name is required with a Store or Fallback. Limiters of different names share nothing.
	Name string

	// Region is the ISO 3166 code, such as "CN", by which to read a number that
	// has no country code. Empty refuses such numbers.
	Region string

	// Location says whose midnight ends the day. Nil is time.Local.
	Location *time.Location

	// Rules, at most 64, all apply at once. Nil is DefaultRules(); empty is an error.
	Rules Rules

	// Timeout bounds each call to a store. Zero is 500 ms.
	Timeout time.Duration

	// Fallback decides while Store fails, from counts of its own, so an outage
	// lets more through than the rules allow. Nil fails with ErrUnavailable.
	Fallback Store

	// AllowCountries refuses numbers of all other regions, and DenyCountries
	// those of the regions listed, with ErrPhoneNotAllowed. Nil refuses none.
	AllowCountries, DenyCountries []string

	// MobileOnly refuses numbers that cannot be mobile lines with ErrPhoneNotAllowed.
	MobileOnly bool

	// Exempt lists numbers that are always allowed and never counted.
	Exempt []string

	// Observe, if not nil, is called with every outcome, on the caller's goroutine.
	Observe func(context.Context, Event)

	// Logger records every outcome. With nil, only the start and end of a store
	// outage are logged, to slog.Default().
	Logger *slog.Logger
}

// A reporter notes a mistake in the named field.
type reporter func(field, problem string)

// New returns a limiter, or every mistake in the options. It does not contact
// the store.
func New(o Options) (*Limiter, error) {
	var mistakes []error
	under := func(parent string) reporter {
		return func(field, problem string) {
			mistakes = append(mistakes, fmt.Errorf("smslimit: %s.%s %s", parent, field, problem))
		}
	}
	report := under("Options")

	if o.Name == "" && (o.Store != nil || o.Fallback != nil) {
		report("Name", "is required with a Store or Fallback")
	}
	if o.Store == nil {
		o.Store = NewMemoryStore(0)
	}
	if o.Region != "" {
		o.Region = checkedRegion(o.Region, "Region", report)
	}
	if o.Timeout = cmp.Or(o.Timeout, defaultTimeout); o.Timeout < time.Millisecond {
		report("Timeout", "must be zero or at least 1ms")
	}
	o.AllowCountries = checkedCountries(o.AllowCountries, "AllowCountries", report)
	if len(o.DenyCountries) > 0 {
		o.DenyCountries = checkedCountries(o.DenyCountries, "DenyCountries", report)
	}

	if o.Rules = slices.Clone(o.Rules); o.Rules == nil {
		o.Rules = DefaultRules()
	} else if len(o.Rules) == 0 || len(o.Rules) > maxRules {
		report("Rules", fmt.Sprintf("must be nil or hold 1 to %d rules", maxRules))
	}
	names := map[string]bool{}
	for i, r := range o.Rules {
		report := under(fmt.Sprintf("Options.Rules[%d]", i))
		if r = r.checked(report); names[r.Name] {
			report("Name", fmt.Sprintf("%q is taken by an earlier rule", r.Name))
		}
		o.Rules[i], names[r.Name] = r, true
	}

	exempt := map[string]bool{}
	for i, text := range o.Exempt {
		if n, err := phone.Parse(text, o.Region); err != nil {
			report(fmt.Sprintf("Exempt[%d]", i), "cannot be read: "+err.Error())
		} else {
			exempt[n.Key()] = true
		}
	}

	if mistakes != nil {
		return nil, errors.Join(mistakes...)
	}
	return &Limiter{
		options:  o,
		exempt:   exempt,
		plans:    newPlans(o.Name, o.Rules),
		calendar: Calendar{location: cmp.Or(o.Location, time.Local)},
	}, nil
}
