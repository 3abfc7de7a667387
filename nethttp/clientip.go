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
	isProxy := func(ip netip.Addr) bool {
		return slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(ip) })
	}
	// A peer on a Unix socket has no address to list, and is a local proxy if there is any.
	believed := isProxy(ip) || !ip.IsValid() && len(trusted) > 0
	for _, hops := range slices.Backward(r.Header["X-Forwarded-For"]) {
		for believed && hops != "" {
			comma := strings.LastIndexByte(hops, ',')
			if hop := strings.TrimSpace(hops[comma+1:]); hop != "" {
				ip = parseAddr(hop)
				believed = isProxy(ip)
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
