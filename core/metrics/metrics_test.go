package metrics_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/metrics"
)

// scrape makes a request for each number, and returns the metrics as text.
func scrape(t *testing.T, phones ...string) string {
	collector, registry := metrics.New(), prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	l, err := core.New(core.Options{Name: "login", Observe: collector.Observe, Rules: core.Rules{
		{Name: "minute", Max: 1, Per: time.Minute},
		{Name: "budget", By: core.ByAll, Max: 2, Per: time.Hour, Challenge: true},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, phone := range phones {
		_, _ = l.Take(t.Context(), core.Request{Phone: phone})
	}
	w := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
	return w.Body.String()
}

func TestOutcomesAreCountedByRuleAndCountry(t *testing.T) {
	const nigeria, ghana = "+2348021234567", "+233231234567"
	text := scrape(t, nigeria, nigeria, ghana, "+233231234568", "hello")
	for _, want := range []string{
		`smslimit_outcomes_total{fallback="false",limiter="login",outcome="allowed",rule=""} 2`,
		`smslimit_outcomes_total{fallback="false",limiter="login",outcome="refused",rule="minute"} 1`,
		`smslimit_outcomes_total{fallback="false",limiter="login",outcome="challenged",rule="budget"} 1`,
		`smslimit_outcomes_total{fallback="false",limiter="login",outcome="bad_request",rule=""} 1`,
		`smslimit_country_outcomes_total{country="NG",limiter="login",outcome="refused"} 1`,
		`smslimit_country_outcomes_total{country="GH",limiter="login",outcome="challenged"} 1`,
		`smslimit_duration_seconds_count{limiter="login"} 5`,
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("no line %s in:\n%s", want, text)
		}
	}
}

func TestRequestsCannotAddSeries(t *testing.T) {
	lines := func(requests int) int {
		var phones []string
		for i := range requests {
			phones = append(phones, fmt.Sprintf("+86138%08d", i*9973), fmt.Sprint("junk", i))
		}
		return strings.Count(scrape(t, phones...), "\n")
	}
	if few, many := lines(5), lines(500); few != many {
		t.Errorf("%d lines after 5 requests, and %d after 500", few, many)
	}
}
