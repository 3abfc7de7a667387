package recipes

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smslimit/smslimit"
)

func TestWrongCodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, append(smslimit.DefaultRules(), smslimit.Rule{Max: 2, Per: 24 * time.Hour, Unverified: true}))
		codeIsRight := func(phone, code string) bool { return phone == number && code == "561166" }
		mux := http.NewServeMux()
		mux.Handle("POST /sms/send", smslimit.Handler(smslimit.Config{Limiter: limiter}, new(outbox)))

		attempts, err := smslimit.New(smslimit.Options{
			Name:   "attempts", // on Redis, this keeps it apart from the limiter for sends
			Region: "CN",
			Rules:  smslimit.Rules{{Max: 5, Per: time.Hour}},
		})
		guard := smslimit.NewGuard(smslimit.Config{Limiter: attempts})
		must(t, err)
		mux.HandleFunc("POST /sms/verify", func(w http.ResponseWriter, r *http.Request) {
			d, ok := guard.Allow(w, r, smslimit.Request{Phone: r.FormValue("phone")})
			if !ok {
				return
			}
			if !codeIsRight(d.Phone, r.FormValue("code")) {
				http.Error(w, "wrong code", http.StatusUnauthorized)
				return
			}
			_ = smslimit.Refund(r)                     // only wrong codes count
			_ = limiter.Verified(r.Context(), d.Phone) // for the Unverified rules on sends
		})
		send := func() *http.Request { return post("/sms/send", phoneJSON(number)) }
		enter := func(code string) *http.Request {
			return post("/sms/verify", "phone=13800138000&code="+code, "Content-Type", "application/x-www-form-urlencoded")
		}

		expect(t, mux, send(), 200, "")
		for range 5 {
			expect(t, mux, enter("000000"), 401, "wrong code")
		}
		expect(t, mux, enter("561166"), 429, "rate_limited")
		time.Sleep(time.Minute)
		expect(t, mux, send(), 200, "")
		expect(t, mux, enter("561166"), 429, "rate_limited") // the resend has reset nothing

		time.Sleep(time.Hour)
		expect(t, mux, send(), 429, "rate_limited") // two sends are unverified
		for range 6 {
			expect(t, mux, enter("561166"), 200, "")
		}
		expect(t, mux, send(), 200, "")
	})
}

func TestAPassGivesOwnersTheirOwnAttempts(t *testing.T) {
	pass := smslimit.NewPass([]byte("a secret of at least thirty-two bytes"))
	token := pass.Grant(httptest.NewRecorder(), number)
	attempts := newLimiter(t, smslimit.Rules{{Max: 5, Per: time.Hour}})
	h := smslimit.Handler(smslimit.Config{Limiter: attempts, Owner: pass.Holds}, new(outbox))
	for _, token := range []string{"a stranger has none", token} {
		for range 5 {
			expect(t, h, post("/", phoneJSON(number), smslimit.PassHeader, token), 200, "")
		}
		expect(t, h, post("/", phoneJSON(number), smslimit.PassHeader, token), 429, "rate_limited")
	}
}
