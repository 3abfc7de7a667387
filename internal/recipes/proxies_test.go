package recipes

import (
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/smslimit/smslimit"
)

var oneSendPerIP = smslimit.Rules{{Max: 1, Per: time.Hour, By: smslimit.ByIP}}

func TestCloudflare(t *testing.T) {
	cfg := smslimit.Config{Limiter: newLimiter(t, oneSendPerIP)}
	cfg.ClientIP = func(r *http.Request) netip.Addr {
		ip, _ := netip.ParseAddr(r.Header.Get("CF-Connecting-IP"))
		return ip
	}
	h := smslimit.Handler(cfg, new(outbox))
	from := func(ip string) *http.Request { return post("/", phoneJSON(number), "CF-Connecting-IP", ip) }

	expect(t, h, from("198.51.100.1"), 200, "")
	expect(t, h, from("198.51.100.1"), 429, "rate_limited")
	expect(t, h, from("2001:db8::1"), 200, "")
	expect(t, h, post("/", phoneJSON(number)), 400, "key_missing")
}

func TestGoogleLoadBalancer(t *testing.T) {
	cfg := smslimit.Config{Limiter: newLimiter(t, oneSendPerIP)}
	cfg.TrustedProxies = []netip.Prefix{
		netip.MustParsePrefix("35.191.0.0/16"), // Google's proxies
		netip.MustParsePrefix("130.211.0.0/22"),
		netip.MustParsePrefix("203.0.113.7/32"), // your load balancer's address
	}
	h := smslimit.Handler(cfg, new(outbox))
	via := func(peer, forwardedFor string) *http.Request {
		r := post("/", phoneJSON(number), "X-Forwarded-For", forwardedFor)
		r.RemoteAddr = peer
		return r
	}

	expect(t, h, via("35.191.1.1:4000", "198.51.100.1,203.0.113.7"), 200, "")
	expect(t, h, via("35.191.1.1:4000", "198.51.100.2,203.0.113.7"), 200, "")
	expect(t, h, via("130.211.0.1:4000", "198.51.100.1,203.0.113.7"), 429, "rate_limited")
	expect(t, h, via("35.191.1.1:4000", "192.0.2.9,198.51.100.1,203.0.113.7"), 429, "rate_limited")
}
