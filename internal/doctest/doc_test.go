// Package doctest checks what the manual says about the code.
package doctest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// What a fragment in the manual may use without declaring it.
const prelude = `package fragment

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net/http"
	"net/netip"
	"os"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit"
	"github.com/smslimit/smslimit/core/metrics"
	"github.com/smslimit/smslimit/core/redisstore"
	"github.com/smslimit/smslimit/ginadapter"
	"github.com/smslimit/smslimit/nethttp"
)

var (
	ctx      context.Context
	limiter  *smslimit.Limiter
	cfg      smslimit.Config
	rdb      redis.UniversalClient
	router   *gin.Engine
	e        *echo.Echo
	mux      *http.ServeMux
	send     http.HandlerFunc
	phone    string
	secret   []byte
	clientIP netip.Addr

	cors, captcha, sendCode, checkCode gin.HandlerFunc
	isCustomer                         func(phone string) bool
)

func fragment() {
`

var (
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	link    = regexp.MustCompile(`\]\(([^)#:]+)[#)]`)
	unused  = regexp.MustCompile(`(?m)^(#.*|.*(declared|imported) and not used.*)\n`)
)

func goCommand(args ...string) (string, error) {
	out, err := exec.Command("go", append([]string{args[0], "-C", "../.."}, args[1:]...)...).CombinedOutput()
	return string(out), err
}

func TestCodeAndLinksInTheManual(t *testing.T) {
	top, _ := filepath.Glob("../../*.md")
	pages, _ := filepath.Glob("../../docs/*.md")
	blocks := 0
	for _, page := range append(top, pages...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range link.FindAllSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), string(m[1]))); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		for i, m := range goBlock.FindAllSubmatch(text, -1) {
			blocks++
			t.Run(fmt.Sprint(filepath.Base(page), i), func(t *testing.T) { checkBlock(t, string(m[1])) })
		}
	}
	if blocks == 0 {
		t.Error("found no code")
	}
}

// checkBlock runs a test file, vets a program and type-checks a fragment.
func checkBlock(t *testing.T, code string) {
	name, args, whole := "block.go", []string{"vet"}, strings.HasPrefix(code, "package ")
	switch {
	case !whole:
		code, args = prelude+code+"}\n", []string{"build", "-gcflags=-e"}
	case strings.Contains(code, "\nfunc Test"):
		name, args = "block_test.go", []string{"test"}
	}
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := goCommand(append(args, file)...)
	if err != nil && (whole || out == "" || unused.ReplaceAllString(out, "") != "") {
		t.Errorf("%v\n%s", err, unused.ReplaceAllString(out, ""))
	}
}

func TestCoreAndNethttpLinkNoFramework(t *testing.T) {
	linked, err := goCommand("list", "-deps", "./examples/nethttp")
	if err != nil || !strings.Contains(linked, "smslimit/nethttp\n") {
		t.Fatal(err, linked)
	}
	for _, name := range []string{"gin-gonic", "labstack", "go-redis", "prometheus"} {
		if strings.Contains(linked, name) {
			t.Errorf("a program of core and nethttp links %s", name)
		}
	}
}
