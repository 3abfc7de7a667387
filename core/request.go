package core

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/smslimit/smslimit/core/phone"
)

// A limiter's errors match one of these with [errors.Is], and never hold the
// number. All but ErrUnavailable cost no quota.
var (
	ErrPhoneMissing    = phone.ErrMissing
	ErrPhoneInvalid    = phone.ErrInvalid
	ErrPhoneNotAllowed = errors.New("phone number not allowed")
	ErrKeyMissing      = errors.New("missing key")
	ErrUnavailable     = errors.New("smslimit: store unavailable") // failed, timed out or full
)

var (
	errCountry   = fmt.Errorf("%w: its country is not served", ErrPhoneNotAllowed)
	errNotMobile = fmt.Errorf("%w: it is not a mobile number", ErrPhoneNotAllowed)
)

// A Request asks to send one SMS. Only Phone is required, unless a rule counts
// by one of the other fields.
type Request struct {
	// Phone is the number in any spelling.
	Phone string

	// IP is the client's address, for ByIP rules.
	IP netip.Addr

	// Keys holds the application's own keys by scope, such as "account".
	Keys map[string]string

	// Known marks a known customer. Shared budgets neither refuse nor count the send.
	Known bool
}

// A number looks up its region only if asked, and once: where countries share a
// calling code, that takes microseconds.
type number struct {
	phone.Number
	region string
}

func (n *number) parse(text, region string) (err error) {
	n.Number, err = phone.Parse(text, region)
	return err
}

func (n *number) Region() string {
	if n.region == "" {
		n.region = n.Number.Region()
	}
	return n.region
}

// admit applies the options that refuse a number outright.
func (o *Options) admit(n *number) error {
	if o.AllowCountries != nil || len(o.DenyCountries) > 0 {
		region := n.Region()
		if o.AllowCountries != nil && !slices.Contains(o.AllowCountries, region) || slices.Contains(o.DenyCountries, region) {
			return errCountry
		}
	}
	if o.MobileOnly && !n.CanBeMobile() {
		return errNotMobile
	}
	return nil
}

// value returns what the request counts under in scope, or "" if it does not say.
func (r *Request) value(scope Scope, n *number) string {
	switch scope {
	case ByPhone:
		return n.Key()
	case ByPrefix:
		key := n.Key()
		return key[:len(key)-4]
	case ByCountry:
		return n.Region()
	case ByAll:
		return "*"
	case ByIP:
		switch ip := r.IP.Unmap(); {
		case ip.Is4():
			return ip.String()
		case ip.Is6():
			return netip.PrefixFrom(ip, 64).Masked().String()
		}
		return ""
	}
	return r.Keys[string(scope)]
}

// named returns those of counters for which the request has a value.
func (r *Request) named(counters []Counter, n *number) []Counter {
	return slices.DeleteFunc(slices.Clone(counters), func(c Counter) bool { return r.value(c.Scope, n) == "" })
}
