package nethttp

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// localNetworks are the loopback and private addresses, where a reverse proxy
// usually is.
var localNetworks = []netip.Prefix{
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("10.0.0.0/8"),
	netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("::1/128"),
	netip.MustParsePrefix("fc00::/7"),
}

// behindProxies returns the default Config.ClientIP.
func behindProxies(proxies []netip.Prefix) func(*http.Request) netip.Addr {
	if proxies == nil {
		proxies = localNetworks
	}
	trusted := slices.Clone(proxies)
	for i, p := range trusted {
		if p.Addr().Is4In6() && p.Bits() >= 96 {
			trusted[i] = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
		}
	}
	return func(r *http.Request) netip.Addr { return clientIP(r, trusted) }
}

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
