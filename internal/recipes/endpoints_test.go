package recipes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smslimit/smslimit"
)

func TestPlainEndpoint(t *testing.T) {
	send := new(outbox)
	h := smslimit.Handler(smslimit.Config{Limiter: newLimiter(t, nil)}, send)

	expect(t, h, post("/", phoneJSON("138 0013 8000")), 200, "")
	expect(t, h, post("/", phoneJSON(number)), 429, "rate_limited")
	send.want(t, number)
}

func TestPurposes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, err := smslimit.New(smslimit.Options{Region: "CN", Rules: smslimit.Rules{
			{Max: 1, Per: time.Minute, Purpose: "login"},
			{Max: 2, Per: time.Hour, Purpose: "reset"},
			{Max: 10, Per: smslimit.CalendarDay}, // both purposes together
		}})
		cfg := smslimit.Config{Limiter: limiter, Purpose: smslimit.Field("scene")}
		must(t, err)
		h := smslimit.Handler(cfg, new(outbox))
		ask := func(scene string) *http.Request {
			return post("/", `{"phone":"13800138000","scene":"`+scene+`"}`)
		}

		expect(t, h, ask("login"), 200, "")
		expect(t, h, ask("login"), 429, "rate_limited")
		expect(t, h, ask("reset"), 200, "")
		expect(t, h, ask("reset"), 200, "")
		expect(t, h, ask("reset"), 429, "rate_limited")
		expect(t, h, ask("invented"), 400, "key_missing")
		expect(t, h, ask(""), 400, "key_missing")
		for range 7 {
			time.Sleep(time.Minute)
			expect(t, h, ask("login"), 200, "")
		}
		time.Sleep(time.Minute)
		expect(t, h, ask("login"), 429, `"rule":"day"`)
	})
}

func TestCountryField(t *testing.T) {
	limiter := newLimiter(t, nil)
	send, cfg := new(outbox), smslimit.Config{Limiter: limiter}
	cfg.KeyFunc = smslimit.FieldWithCountry("phoneNumber", "areaCode")
	h := smslimit.Handler(cfg, send)

	expect(t, h, post("/", `{"areaCode":"+49","phoneNumber":"15123456789"}`), 200, "")
	for _, country := range []string{`"0049"`, `"49"`, `49`, `"DE"`} {
		expect(t, h, post("/", `{"areaCode":`+country+`,"phoneNumber":"0151 23456789"}`), 429, "rate_limited")
	}
	expect(t, h, post("/", `{"areaCode":"+49","phoneNumber":"+8615123456789"}`), 400, "phone_")
	expect(t, h, post("/", `{"phoneNumber":"15123456789"}`), 200, "")
	send.want(t, "+4915123456789", "+8615123456789")

	number, err := limiter.NormalizeIn("15123456789", "+49") // +4915123456789
	if number != "+4915123456789" {
		t.Errorf("got %q, %v", number, err)
	}
}

func TestSupabaseHook(t *testing.T) {
	box, cfg := new(outbox), smslimit.Config{Limiter: newLimiter(t, nil)}
	cfg.OnReject = func(w http.ResponseWriter, _ *http.Request, rej smslimit.Rejection) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"error":{"http_code":%d,"message":%q}}`, rej.Status, rej.Code)
	}
	guard := smslimit.NewGuard(cfg)
	h := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var hook struct{ SMS struct{ Phone, OTP string } }
		must(t, json.NewDecoder(r.Body).Decode(&hook))
		phone := "+" + strings.TrimPrefix(hook.SMS.Phone, "+")
		d, ok := guard.Allow(w, r, smslimit.Request{Phone: phone})
		if !ok {
			return
		}
		must(t, box.send(d.Phone))
		w.WriteHeader(http.StatusNoContent)
	})
	ask := func(phone string) *http.Request {
		return post("/", `{"user":{"phone":"8613800138000"},"sms":{"otp":"561166","phone":"`+phone+`"}}`)
	}

	expect(t, h, ask("13125550123"), 204, "") // also a valid number in the limiter's Region
	header := expect(t, h, ask("+13125550123"), 200, `{"error":{"http_code":429,"message":"rate_limited"}}`)
	if got := header.Get("Content-Type"); got != "application/json" {
		t.Errorf("Supabase does not read %q", got)
	}
	expect(t, h, ask(""), 200, `"http_code":400`)
	expect(t, h, ask("4915123456789"), 204, "")
	box.want(t, "+13125550123", "+4915123456789")
}

func TestEmailOrPhone(t *testing.T) {
	texts, emails := new(outbox), new(outbox)
	sendSMS, sendEmail := texts.send, emails.send
	guard := smslimit.NewGuard(smslimit.Config{Limiter: newLimiter(t, nil)})
	h := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var form struct{ To string }
		must(t, json.NewDecoder(r.Body).Decode(&form))
		if strings.Contains(form.To, "@") {
			answer(w, sendEmail(form.To))
			return
		}
		if d, ok := guard.Allow(w, r, smslimit.Request{Phone: form.To}); ok {
			answer(w, sendSMS(d.Phone))
		}
	})

	for range 2 {
		expect(t, h, post("/", `{"to":"13800138000@example.com"}`), 200, "")
	}
	expect(t, h, post("/", `{"to":"13800138000"}`), 200, "")
	expect(t, h, post("/", `{"to":"+86 138 0013 8000"}`), 429, "rate_limited")
	expect(t, h, post("/", `{"to":"neither"}`), 400, "phone_invalid")
	expect(t, h, post("/", `{"to":""}`), 400, "phone_missing")
	texts.want(t, number)
	emails.want(t, "13800138000@example.com", "13800138000@example.com")
}

func TestCaptchaInsideTheHandler(t *testing.T) {
	box := new(outbox)
	sendSMS, captchaPassed := box.send, func(answer string) bool { return answer == "right" }
	guard := smslimit.NewGuard(smslimit.Config{Limiter: newLimiter(t, nil)})
	h := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var form struct{ Phone, Captcha string }
		must(t, json.NewDecoder(r.Body).Decode(&form))
		if !captchaPassed(form.Captcha) {
			http.Error(w, "wrong captcha", http.StatusForbidden)
			return
		}
		if d, ok := guard.Allow(w, r, smslimit.Request{Phone: form.Phone}); ok {
			answer(w, sendSMS(d.Phone))
		}
	})

	for range 6 {
		expect(t, h, post("/", `{"phone":"13800138000","captcha":"wrong"}`), 403, "wrong captcha")
	}
	expect(t, h, post("/", `{"phone":"13800138000","captcha":"right"}`), 200, "")
	expect(t, h, post("/", `{"phone":"13800138000","captcha":"right"}`), 429, "rate_limited")
	box.want(t, number)
}

func TestNumberFromTheSession(t *testing.T) {
	box := new(outbox)
	sendSMS := box.send
	sessions := map[string]struct{ Phone string }{"with a number": {"13800138000"}, "without": {}}
	guard := smslimit.NewGuard(smslimit.Config{Limiter: newLimiter(t, nil)})
	h := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user := sessions[r.Header.Get("Session")]
		if d, ok := guard.Allow(w, r, smslimit.Request{Phone: user.Phone}); ok {
			answer(w, sendSMS(d.Phone))
		}
	})

	expect(t, h, post("/", "", "Session", "with a number"), 200, "")
	expect(t, h, post("/", phoneJSON(otherNumber), "Session", "with a number"), 429, "rate_limited")
	expect(t, h, post("/", phoneJSON(otherNumber), "Session", "without"), 400, "phone_missing")
	box.want(t, number)
}
