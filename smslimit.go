// Package smslimit limits how often an SMS goes to a phone number.
//
//	router.Use(smslimit.Gin(smslimit.Config{Limiter: limiter, Routes: []string{"/sms/send"}}))
//
// By default a number gets one SMS a minute, five in any hour and ten a day.
//
// This package only forwards to [core], [nethttp] and the adapters, where the
// fields and methods are documented. It links both Gin and Echo; import those
// packages directly to link only what you use.
package smslimit

import (
	"net/http"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/echoadapter"
	"github.com/smslimit/smslimit/ginadapter"
	"github.com/smslimit/smslimit/nethttp"
)

type (
	// A Limiter judges requests to send an SMS. The zero value is not usable: call [New].
	Limiter = core.Limiter
	// Options configure a Limiter. The zero value applies [DefaultRules] in memory.
	Options = core.Options
	// A Rule allows Max sends per period. Max and Per are required.
	Rule = core.Rule
	// Rules can also be read from text, such as "1/minute, 5/hour lock day". Nil stands for [DefaultRules].
	Rules = core.Rules
	// A Scope is what a Rule counts by. The zero Scope is [ByPhone].
	Scope = core.Scope
	// A Store keeps counts and locks. Nil keeps them in memory; package redisstore shares them.
	Store = core.Store
	// A Request asks to send one SMS. Phone is required.
	Request = core.Request
	// A Decision says whether to send. The zero Decision allows nothing.
	Decision = core.Decision
	// An Event is one outcome, as Options.Observe sees it. Fields that do not apply are zero.
	Event = core.Event

	// Config sets up the middleware. The zero value guards every request by its "phone" field.
	Config = nethttp.Config
	// A KeyFunc finds the phone number in a request. Nil is Field("phone").
	KeyFunc = nethttp.KeyFunc
	// A Rejection is why a request was turned away, as Config.OnReject sees it. Fields that do not apply are zero.
	Rejection = nethttp.Rejection
)

// The periods that end at midnight.
const (
	CalendarDay = core.CalendarDay // a Rule's Per
	RestOfDay   = core.RestOfDay   // a Rule's Lockout
)

// What a Rule can count by, besides a key that the application names. The last
// three are shared budgets.
const (
	ByPhone   = core.ByPhone
	ByIP      = core.ByIP
	ByPrefix  = core.ByPrefix
	ByCountry = core.ByCountry
	ByAll     = core.ByAll
)

// A limiter's errors match one of these with errors.Is.
var (
	ErrPhoneMissing    = core.ErrPhoneMissing
	ErrPhoneInvalid    = core.ErrPhoneInvalid
	ErrPhoneNotAllowed = core.ErrPhoneNotAllowed
	ErrKeyMissing      = core.ErrKeyMissing
	ErrUnavailable     = core.ErrUnavailable
)

// New returns a limiter, or every mistake in the options.
func New(o Options) (*Limiter, error) { return core.New(o) }

// NewMemoryStore returns a store for one process, of up to maxKeys keys; zero is 2,000,000.
func NewMemoryStore(maxKeys int) Store { return core.NewMemoryStore(maxKeys) }

// DefaultRules returns one a minute, five an hour with a lock for the rest of the day, and ten a day.
func DefaultRules() Rules { return core.DefaultRules() }

// PumpingRules returns DefaultRules plus limits on bots that use many numbers. See [core.PumpingRules].
func PumpingRules(dailySends int, home ...string) Rules {
	return core.PumpingRules(dailySends, home...)
}

// Gin returns the middleware for Gin. It panics on a bad Config.
func Gin(cfg Config) gin.HandlerFunc { return ginadapter.Middleware(cfg) }

// Echo returns the middleware for Echo. It panics on a bad Config.
func Echo(cfg Config) echo.MiddlewareFunc { return echoadapter.Middleware(cfg) }

// Handler guards next. It panics on a bad Config.
func Handler(cfg Config, next http.Handler) http.Handler { return nethttp.Middleware(cfg)(next) }

// Field reads the number from the query or a JSON, form or multipart body. Dots follow nested JSON.
func Field(name string) KeyFunc { return nethttp.Field(name) }

// Header reads the number from a request header.
func Header(name string) KeyFunc { return nethttp.Header(name) }

// Param reads the number from a path parameter. On net/http, wrap the route's handler and not the router.
func Param(name string) KeyFunc { return nethttp.Param(name) }

// FromRequest returns the decision that let r through. Send to its Phone, and only if ok.
func FromRequest(r *http.Request) (d Decision, ok bool) { return nethttp.FromRequest(r) }

// Refund takes back r's send. Call it only if the SMS certainly did not go out.
func Refund(r *http.Request) error { return nethttp.Refund(r) }
