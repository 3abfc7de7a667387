package nethttp

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// clientIP walks back from the peer through X-Forwarded-For for as long as the
// hops are trusted. Anything further left is the client's own claim. The result
// is the zero Addr if the hop to believe is not an address.
func clientIP(r *http.Request, trusted []netip.Prefix) netip.Addr {
	ip := parseAddr(r.RemoteAddr)
	for _, hops := range slices.Backward(r.Header["X-Forwarded-For"]) {
		for hops != "" {
			if !slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(ip) }) {
				return ip
			}
			comma := strings.LastIndexByte(hops, ',')
			if hop := strings.TrimSpace(hops[comma+1:]); hop != "" {
				ip = parseAddr(hop)
			}
			hops = hops[:max(comma, 0)]
		}
	}
	return ip
}

func parseAddr(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	ip := withPort.Addr()
	if err != nil {
		ip, _ = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return ip.Unmap().WithZone("")
}
