//go:build unix

package browser

import (
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
)

func TestAVisit(t *testing.T) {
	t.Parallel()
	page := startDemo(t).open()
	page.fill("#phone", "139 0013 9000")
	code := page.send()
	page.expect("#wait", `Next code in (60|[1-5]\d) s`)

	page.reload()
	page.expect("#wait", `Next code in [1-5]\d s`)
	page.verify("x")
	page.expect("#message.bad", "Wrong code")
	page.verify(code)
	page.expect("#message.good", "verified")

	page.press("#unlock")
	page.expect("#wait", "^$")
	page.press("#flood")
	page.expect("#message", `^1 sent, 199 refused\.$`)
	page.expect("#rules", "1 of 5")
	page.press("a")
	page.MustElementR("pre", `outcome="refused",rule="minute"} 199`)
}

func TestMetricsOnAFreshStart(t *testing.T) {
	t.Parallel()
	page := startDemo(t).open()
	page.press("a")
	page.MustElementR("pre", "metrics appear once you ask for a code")
}

func TestAnotherSpellingIsRefused(t *testing.T) {
	t.Parallel()
	page := startDemo(t).open()
	page.send()
	page.fill("#phone", "0086 138-0013-8000")
	page.expect("#message", "^$")
	page.press("#send")
	page.expect("#message.bad", `Too many codes.* Try again in \d+ s`)
	page.expect("#read-as", `^Read as \+8613800138000$`)

	page.fill("#phone", "1380013800")
	page.press("#send")
	page.expect("#message.bad", "too short")
}

func TestPressingOnLocks(t *testing.T) {
	t.Parallel()
	page := startDemo(t, "-rules", "1/hour lock 2h").open()
	must(t, proto.EmulationSetTimezoneOverride{TimezoneID: "UTC"}.Call(page))
	page.send()
	before := time.Now()
	page.press("#send")
	shown := page.expect("#message.bad", `^Locked .* Try again at .*\d\d:\d\d\.$`)
	page.expect("#rules .bad", `locked until .*\d\d:\d\d`)

	for at := before.Add(-time.Second); time.Until(at) < 2*time.Second; at = at.Add(time.Second) {
		if strings.Contains(shown, at.Add(2*time.Hour).UTC().Format("15:04")) {
			return
		}
	}
	t.Errorf("%q is not two hours after %v", shown, before.UTC())
}

func TestAMessageBelongsToItsNumber(t *testing.T) {
	t.Parallel()
	demo := startDemo(t)
	page := demo.open()
	page.verify(page.send())
	page.expect("#message", "verified")
	page.fill("#phone", "13900139000")
	page.expect("#message", "^$")
	page.expect("#sms", "^$")

	// So does an answer that comes late.
	demo.freeze()
	page.press("#send")
	page.fill("#phone", "13700137000")
	demo.thaw()
	page.MustElement(`#send[aria-disabled="false"]`)
	page.expect("#message", "^$")
}

func TestADoubleClickActsOnce(t *testing.T) {
	t.Parallel()
	demo := startDemo(t)
	page := demo.open()
	page.MustEval(`() => {
		const real = fetch;
		window.asked = [];
		window.fetch = (path, options) => { if (path.startsWith('sms/')) asked.push(path); return real(path, options); };
	}`)

	// The answer may come between the two clicks.
	code := page.send()
	must(t, page.Mouse.Click(proto.InputMouseButtonLeft, 2))
	page.verify(code)
	page.expect("#message", "verified")
	must(t, page.Mouse.Click(proto.InputMouseButtonLeft, 2))
	page.MustElement("#code").MustType(input.Enter)
	page.expect("#message", "verified")

	// Or after them.
	page.fill("#phone", "13900139000")
	demo.freeze()
	page.MustElement("#phone").MustType(input.Enter, input.Enter)
	demo.thaw()
	page.expect("#message", "Code sent")

	if got := page.MustEval(`() => asked.join(' ')`).Str(); got != "sms/send sms/verify sms/send" {
		t.Errorf("the page asked for %s", got)
	}
}

func TestAnExpiredCode(t *testing.T) {
	t.Parallel()
	page := startDemo(t, "-code-life", "1ns").open()
	page.verify(page.send())
	page.expect("#message.bad", "has expired")
}

func TestFullWidthDigits(t *testing.T) {
	t.Parallel()
	page := startDemo(t).open()
	page.verify(strings.Map(func(digit rune) rune { return digit - '0' + '０' }, page.send()))
	page.expect("#message.good", "verified")
}

func TestUnlockLiftsAnIPLockInEveryTab(t *testing.T) {
	t.Parallel()
	demo := startDemo(t, "-rules", "5/hour, 1/hour by ip lock 2h")
	first := demo.open()
	first.send()
	first.press("#send")
	first.expect("#message", "Locked")
	first.expect("#rules .bad", `^ip-hour\s+1 of 1\s+locked`)

	second := demo.open()
	second.press("#unlock")
	second.expect("#message", "Cleared")

	first.MustActivate()
	first.expect("#rules", `ip-hour\s+0 of 1\s+–`)
	first.expect("#message", "^$")
	first.send()
}

func TestAChallengeRuleOffersTheCaptcha(t *testing.T) {
	t.Parallel()
	page := startDemo(t, "-rules", "1/hour by all challenge").open()
	page.send()
	page.expect("#rules", "shared: Unlock keeps it")
	page.press("#send")
	page.expect("#message.bad", "captcha")
	page.expect("#captcha:not([hidden])", "Pretend captcha")
	page.press("#human")
	page.send()
	page.MustElement("#captcha[hidden]")
}

func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	page := startDemo(t, "-rules", "<i>: 1/hour lock 2h").open()
	page.press("#flood")
	page.expect("#rules .bad", "(?s)^<i>.*locked")
	page.press("#unlock")
	page.expect("#rules", "0 of 1")

	const markup = `"><img src=x>`
	page.fill("#phone", markup)
	page.press("#send")
	page.expect("#message.bad", "Invalid phone number")
	page.reload()
	if typed := page.MustElement("#phone").MustText(); typed != markup || page.MustHas("img, i") {
		t.Errorf("typed text became markup; the field holds %q", typed)
	}
}
