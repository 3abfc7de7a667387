package main

import (
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math/big"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/metrics"
	"github.com/smslimit/smslimit/core/phone"
	"github.com/smslimit/smslimit/nethttp"
)

const codeLife = 10 * time.Minute

//go:embed index.html
var page string

type app struct {
	limiter *core.Limiter
	outbox  *log.Logger
	codes   sync.Map // the latest code by E.164 number
}

func newApp(options core.Options, outbox io.Writer) (http.Handler, error) {
	collector, registry := metrics.New(), prometheus.NewRegistry()
	registry.MustRegister(collector)
	options.Observe = collector.Observe
	limiter, err := core.New(options)
	if err != nil {
		return nil, err
	}
	a := &app{limiter: limiter, outbox: log.New(outbox, "", log.LstdFlags)}
	limit := nethttp.Middleware(nethttp.Config{Limiter: limiter})

	mux := http.NewServeMux()
	mux.Handle("POST /sms/send", limit(http.HandlerFunc(a.send)))
	mux.Handle("POST /sms/verify", a.forNumber(a.verify))
	mux.Handle("POST /status", a.forNumber(a.status))
	mux.Handle("POST /unlock", a.forNumber(a.unlock))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	return http.NewCrossOriginProtection().Handler(mux), nil
}

// A reply is the JSON of every endpoint. Times are in seconds.
type reply struct {
	Detail     string    `json:"detail,omitempty"`
	RetryAfter float64   `json:"retry_after,omitempty"`
	SMS        string    `json:"sms,omitempty"`
	Rules      []ruleUse `json:"rules,omitempty"`
}

type ruleUse struct {
	Rule      string  `json:"rule"`
	Used      int     `json:"used"`
	Max       int     `json:"max"`
	FreesIn   float64 `json:"frees_in"`
	LockedFor float64 `json:"locked_for"`
}

func (body reply) write(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (a *app) send(w http.ResponseWriter, r *http.Request) {
	d, ok := nethttp.FromRequest(r)
	if !ok {
		reply{Detail: "the limiter did not run"}.write(w, http.StatusInternalServerError)
		return
	}
	n, _ := rand.Int(rand.Reader, big.NewInt(1_000_000)) // crypto/rand does not fail
	code := fmt.Sprintf("%06d", n)
	a.codes.Store(d.Phone, code)
	time.AfterFunc(codeLife, func() { a.codes.CompareAndDelete(d.Phone, code) })
	a.outbox.Printf("SMS to %s: Your code is %s", phone.Mask(d.Phone), code)
	reply{Detail: "code sent", RetryAfter: d.RetryAfter.Seconds()}.write(w, http.StatusOK)
}

// forNumber serves an endpoint that takes a number and sends nothing.
func (a *app) forNumber(serve func(r *http.Request, number string) (reply, error)) http.HandlerFunc {
	field := nethttp.Field("phone")
	return func(w http.ResponseWriter, r *http.Request) {
		var body reply
		number, err := field(r)
		if err == nil {
			number, err = a.limiter.Normalize(number)
		}
		if err == nil {
			body, err = serve(r, number)
		}
		switch {
		case errors.Is(err, core.ErrUnavailable):
			reply{Detail: "the store is unavailable"}.write(w, http.StatusServiceUnavailable)
		case err != nil:
			reply{Detail: err.Error()}.write(w, http.StatusBadRequest)
		default:
			body.write(w, http.StatusOK)
		}
	}
}

func (a *app) verify(r *http.Request, number string) (reply, error) {
	code, _ := nethttp.Field("code")(r)
	if !a.codes.CompareAndDelete(number, strings.Join(strings.Fields(code), "")) {
		return reply{}, errors.New("wrong code")
	}
	return reply{Detail: "number verified"}, a.limiter.Verified(r.Context(), number)
}

func (a *app) unlock(r *http.Request, number string) (reply, error) {
	return reply{Detail: "counts and lock cleared"}, a.limiter.Reset(r.Context(), core.Request{Phone: number})
}

func (a *app) status(r *http.Request, number string) (body reply, err error) {
	rules, err := a.limiter.Status(r.Context(), core.Request{Phone: number})
	for _, s := range rules {
		body.Rules = append(body.Rules, ruleUse{s.Rule, s.Used, s.Max, s.FreesIn.Seconds(), s.LockedFor.Seconds()})
		if s.Used >= s.Max {
			body.RetryAfter = max(body.RetryAfter, s.FreesIn.Seconds())
		}
		body.RetryAfter = max(body.RetryAfter, s.LockedFor.Seconds())
	}
	if code, ok := a.codes.Load(number); ok {
		body.SMS = fmt.Sprint("Your code is ", code)
	}
	return body, err
}
