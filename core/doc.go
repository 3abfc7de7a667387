// Package core limits how often an SMS goes to a phone number. It knows nothing
// of HTTP or Redis, so it suits a queue worker or a gRPC service as it is.
//
// Make a [Limiter] with [New], and call [Limiter.Take] before each send. Its
// [Decision] says whether to send, to which number, and how long to wait.
//
// A [Rule] allows Max sends per period, counted by the number or another [Scope].
// [DefaultRules] protect one number, and [PumpingRules] also stop bots that use
// many. Counts are kept in memory, unless [Options.Store] comes from package
// redisstore.
package core
