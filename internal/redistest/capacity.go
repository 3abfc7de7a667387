package redistest

import "time"

// scriptCost is what a script costs before it looks at a key, in decisions.
const scriptCost = 2

// Limit gives a server the capacity to decide on so many numbers a second, less
// a little for each script. Like Redis, it runs one script at a time. A script
// costs the same whether it allows, refuses, takes back or does nothing.
func Limit(server Dialer, perSecond int) Dialer {
	perNumber := time.Second / time.Duration(perSecond)
	cpu := make(chan struct{}, 1) // fake time would stand still for a mutex
	return Intercept(server, func(c Command, forward func() Reply) Reply {
		cpu <- struct{}{}
		defer func() { <-cpu }()
		reply := forward()
		if c.IsScript() && !reply.IsError() {
			time.Sleep(perNumber * time.Duration(scriptCost+c.Numbers()))
		}
		return reply
	})
}
