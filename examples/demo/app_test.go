package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smslimit/smslimit/core"
)

const number = "phone=13800138000"

// A client calls a fresh demo with the default rules.
type client struct {
	t      *testing.T
	app    http.Handler
	outbox bytes.Buffer
}

func newClient(t *testing.T) *client {
	c := &client{t: t}
	app, err := newApp(core.Options{Name: "demo", Region: "CN"}, 10*time.Minute, &c.outbox)
	if err != nil {
		t.Fatal(err)
	}
	c.app = app
	return c
}

func (c *client) expect(method, path, body string, status int, text string) {
	c.t.Helper()
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	c.app.ServeHTTP(w, r)
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		c.t.Fatalf("%s %s: got %d %s, want %d with %s", path, body, w.Code, w.Body, status, text)
	}
}

// newCode asks for a code, and reads it from the log.
func (c *client) newCode() string {
	c.t.Helper()
	c.outbox.Reset()
	c.expect("POST", "/sms/send", number, 200, `"retry_after":60`)
	_, code, ok := strings.Cut(c.outbox.String(), "SMS to +86*********00: Your code is ")
	if !ok {
		c.t.Fatalf("printed %q", &c.outbox)
	}
	return strings.TrimSpace(code)
}

func TestDemo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t)
		code := c.newCode()
		c.expect("POST", "/sms/send", `{"phone":"+86 138 0013 8000"}`, 429, `"retry_after":60`)
		c.expect("POST", "/status", number, 200, `{"rule":"hour","used":1,"max":5,"frees_in":3600,"locked_for":0}`)
		c.expect("POST", "/sms/verify", number+"&code=x", 400, "wrong code")
		c.expect("POST", "/sms/verify", number+"&code="+code, 200, "verified")
		c.expect("POST", "/unlock", number, 200, "cleared")
		c.expect("POST", "/sms/send", number, 200, "sent")
		c.expect("GET", "/metrics", "", 200, `smslimit_outcomes_total{fallback="false",limiter="demo",outcome="refused",rule="minute"} 1`)
		c.expect("GET", "/metrics", "", 200, `smslimit_duration_seconds_count{limiter="demo"} 5`)
	})
}

func TestAMistypedNumberIsToldWhy(t *testing.T) {
	c := newClient(t)
	for _, path := range []string{"/sms/send", "/sms/verify", "/inbox", "/status", "/unlock"} {
		c.expect("POST", path, "phone=1380013800", 400, "invalid phone number: too short")
	}
}

func TestACodeWorksOnceAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t)
		c.expect("POST", "/sms/verify", number+"&code=", 400, "wrong code")
		code := c.newCode()
		time.Sleep(10 * time.Minute)
		c.expect("POST", "/sms/verify", number+"&code="+code, 200, "verified")
		c.expect("POST", "/sms/verify", number+"&code="+code, 400, "has been used")

		code = c.newCode()
		time.Sleep(10*time.Minute + time.Second)
		c.expect("POST", "/sms/verify", number+"&code="+code, 400, "has expired")
	})
}

func TestACodeInAnyKeyboardsDigits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t)
		for _, zero := range "0０٠۰०" {
			code := c.newCode()
			typed := []rune(code)
			for i := range typed {
				typed[i] += zero - '0'
			}
			spaced := " " + string(typed[:3]) + "-" + string(typed[3:]) + "\u3000"
			c.expect("POST", "/sms/verify", number+"&code="+url.QueryEscape(spaced), 200, "verified")
			time.Sleep(time.Hour)
		}
	})
}

func TestRulesThatThePageCannotServeAreRefused(t *testing.T) {
	for text, want := range map[string]bool{
		"1/minute, 5/hour by ip, 9/day by all": true,
		"1/minute for login":                   false,
		"1/minute by account":                  false,
	} {
		var rules core.Rules
		if err := rules.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		if err := checkRules(rules); (err == nil) != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
