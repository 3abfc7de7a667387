//go:build unix

package browser

import "testing"

func TestACodeSurvivesARedisOutage(t *testing.T) {
	redis := startRedis(t)
	page := startDemo(t, "-redis", redis.socket, "-rules", "5/hour unverified").open()
	code := page.send()

	stop(redis.command)
	page.reload()
	page.expect("#outage", "The store does not answer")
	page.expect("#sms", code)
	page.verify(code)
	page.expect("#message.bad", "The store does not answer")

	redis.start()
	page.expect("#outage", "^$")
	page.press("#verify")
	page.expect("#message.good", "verified")
}

func TestAFrozenServer(t *testing.T) {
	t.Parallel()
	demo := startDemo(t)
	page := demo.open()
	demo.freeze()
	page.press("#send")
	page.expect("#message", "Waiting for the server")
	page.expect("#outage", "The demo server does not answer")

	demo.thaw()
	page.expect("#message", "Code sent")
	page.expect("#outage", "^$")

	stop(demo.command)
	page.press("#lock-show button")
	page.expect(`#lock-show:has(button[aria-disabled="false"]) ol`, `The demo server does not answer\.$`)
}
