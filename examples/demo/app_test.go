package main

import (
	"bytes"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/smslimit/smslimit/core"
)

func TestDemo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var outbox bytes.Buffer
		h, err := newApp(core.Options{Name: "demo", Region: "CN"}, &outbox)
		if err != nil {
			t.Fatal(err)
		}
		expect := func(method, path, body string, status int, text string) {
			t.Helper()
			w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, strings.NewReader(body))
			r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			if h.ServeHTTP(w, r); w.Code != status || !strings.Contains(w.Body.String(), text) {
				t.Fatalf("%s: got %d %s, want %d with %s", path, w.Code, w.Body, status, text)
			}
		}
		const phone = "phone=13800138000"
		expect("POST", "/sms/send", phone, 200, `"retry_after":60`)
		expect("POST", "/sms/send", `{"phone":"+86 138 0013 8000"}`, 429, `"retry_after":60`)
		_, code, ok := strings.Cut(outbox.String(), "SMS to +86*********00: Your code is ")
		if !ok {
			t.Fatalf("printed %q", &outbox)
		}
		expect("POST", "/status", phone, 200, `{"rule":"hour","used":1,"max":5,"frees_in":3600,"locked_for":0}`)
		expect("POST", "/sms/verify", phone+"&code=x", 400, "wrong code")
		expect("POST", "/sms/verify", phone+"&code="+code, 200, "verified")
		expect("POST", "/unlock", phone, 200, "cleared")
		expect("POST", "/sms/send", phone, 200, "sent")
		expect("GET", "/metrics", "", 200, `smslimit_outcomes_total{fallback="false",limiter="demo",outcome="refused",rule="minute"} 1`)
		expect("GET", "/metrics", "", 200, `smslimit_duration_seconds_count{limiter="demo"} 5`)
	})
}
