// Package browser tries the demo page in headless Chromium. It is a module of
// its own, so that users do not inherit the driver.
package browser

import (
	"bufio"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
)

var screenshots = flag.String("screenshots", "", "folder to save wide.png and narrow.png in")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openDemo builds and starts the demo, and opens its page.
func openDemo(t *testing.T, flags ...string) *rod.Page {
	chromium, found := launcher.LookPath()
	if !found && os.Getenv("CI") != "true" {
		t.Skip("needs Chromium")
	} else if !found {
		t.Fatal("needs Chromium")
	}

	program := filepath.Join(t.TempDir(), "demo")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", program, "./examples/demo").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	demo := exec.Command(program, append(flags, "-addr", "127.0.0.1:0")...)
	log, err := demo.StderrPipe()
	must(t, err)
	must(t, demo.Start())
	t.Cleanup(func() { _, _ = demo.Process.Kill(), demo.Wait() })
	line, err := bufio.NewReader(log).ReadString('\n')
	must(t, err)
	_, url, _ := strings.Cut(strings.TrimSpace(line), "open ")

	// Chromium will not start as root with its sandbox on.
	l := launcher.New().Bin(chromium).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-component-update").Set("disable-quic").Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	browser := rod.New().ControlURL(l.MustLaunch()).WithPanic(func(failure any) { t.Fatal(failure) }).MustConnect()
	t.Cleanup(func() {
		_ = browser.Close()
		l.Cleanup()
	})
	return browser.MustPage(url).Timeout(time.Minute).MustWaitLoad()
}

func TestAVisit(t *testing.T) {
	page := openDemo(t)
	page.MustElement("#phone").MustSelectAllText().MustInput("139 0013 9000")
	page.MustElement("#send").MustClick()
	page.MustElementR("#send:disabled", `Resend in (60|5\d) s`)
	sms := page.MustElementR("#sms", `\d{6}`).MustText()

	page.MustReload().MustWaitLoad()
	page.MustElementR("#send:disabled", `Resend in [1-5]\d s`)
	page.MustElement("#code").MustInput("x")
	page.MustElement("#verify").MustClick()
	page.MustElementR("#message.bad", "/wrong code/i")
	page.MustElement("#code").MustSelectAllText().MustInput(sms[len(sms)-6:])
	page.MustElement("#verify").MustClick()
	page.MustElementR("#message", "verified")

	page.MustElement("#unlock").MustClick()
	page.MustElementR("#send:enabled", "Send code")
	page.MustElement("#code").MustSelectAllText().MustInput("")
	page.MustElement("#flood").MustClick()
	page.MustElementR("#message", "^1 sent, 199 refused$")
	page.MustElementR("#rules", "1 of 10")

	for name, width := range map[string]int{"wide": 940, "narrow": 340} {
		page.MustSetViewport(width, 600, 1, false)
		if overflow := page.MustEval(`() => document.documentElement.scrollWidth - innerWidth`).Int(); overflow > 0 {
			t.Errorf("the %s page is %d px too wide", name, overflow)
		}
		if *screenshots != "" {
			page.MustScreenshotFullPage(filepath.Join(*screenshots, name+".png"))
		}
	}
	page.MustElement("a").MustClick()
	page.MustElementR("pre", `outcome="refused",rule="minute"} 199`)
}

func TestALockAndMarkup(t *testing.T) {
	page := openDemo(t, "-rules", "<i>: 1/hour lock 2h")
	page.MustElement("#flood").MustClick()
	page.MustElementR("#rules .bad", "^<i>[^]*locked")
	page.MustElement("#unlock").MustClick()
	page.MustElementR("#rules", "0 of 1")

	const markup = `"><img src=x>`
	page.MustElement("#phone").MustSelectAllText().MustInput(markup)
	page.MustElement("#send").MustClick()
	page.MustElementR("#message.bad", "/invalid phone number/i")
	page.MustReload().MustWaitLoad()
	if typed := page.MustElement("#phone").MustText(); typed != markup || page.MustHas("img, i") {
		t.Errorf("typed text became markup; the field holds %q", typed)
	}
}
