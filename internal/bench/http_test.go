package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"
	"github.com/nyaruka/phonenumbers/v2"

	"github.com/smslimit/smslimit"
)

// A sink is a response that costs next to nothing.
type sink struct {
	header http.Header
	status int
}

func (s *sink) Header() http.Header         { return s.header }
func (s *sink) Write(b []byte) (int, error) { return len(b), nil }
func (s *sink) WriteHeader(status int)      { s.status = status }

// A gate is middleware cut down to its decision.
type gate func(http.ResponseWriter, *http.Request) bool

// peerGate is the peers' best case: the quickest library on new numbers, with no
// headers, behind a key func that decodes the JSON and calls phonenumbers.
func peerGate(t *testing.T, region string) gate {
	allowed := memoryPeers[2].build(t)
	return func(w http.ResponseWriter, r *http.Request) bool {
		var form struct{ Phone string }
		body := must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		number := must(phonenumbers.Parse(must(&form, json.Unmarshal(body, &form)).Phone, region))
		ok := allowed(phonenumbers.Format(number, phonenumbers.E164))
		if !ok {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return ok
	}
}

func sent(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }

// Each framework builds an app with smslimit, with a gate, or with neither.
var frameworks = []struct {
	name  string
	build func(cfg *smslimit.Config, g gate) http.Handler
}{
	{"net/http", func(cfg *smslimit.Config, g gate) http.Handler {
		var h http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if g == nil || g(w, r) {
				sent(w, r)
			}
		})
		if cfg != nil {
			h = smslimit.Handler(*cfg, h)
		}
		mux := http.NewServeMux()
		mux.Handle("POST /sms/send", h)
		mux.Handle("POST /to/{phone}", h)
		return mux
	}},
	{"Gin", func(cfg *smslimit.Config, g gate) http.Handler {
		gin.SetMode(gin.ReleaseMode)
		router := gin.New()
		if cfg != nil {
			router.Use(smslimit.Gin(*cfg))
		}
		router.POST("/sms/send", func(c *gin.Context) {
			if g == nil || g(c.Writer, c.Request) {
				sent(c.Writer, c.Request)
			}
		})
		return router
	}},
	{"Echo", func(cfg *smslimit.Config, g gate) http.Handler {
		e := echo.New()
		if cfg != nil {
			e.Use(smslimit.Echo(*cfg))
		}
		e.POST("/sms/send", func(c echo.Context) error {
			if g == nil || g(c.Response(), c.Request()) {
				sent(c.Response(), c.Request())
			}
			return nil
		})
		return e
	}},
}

func configFor(region string, keyFunc smslimit.KeyFunc) *smslimit.Config {
	return &smslimit.Config{Limiter: must(smslimit.New(smslimit.Options{Region: region})), KeyFunc: keyFunc}
}

// posting serves requests one at a time, in process. edit fills each one in, and returns its body.
func posting(h http.Handler, contentType string, edit func(i int, r *http.Request) string) op {
	template, body, w := httptest.NewRequest("POST", "/sms/send", nil), new(strings.Reader), &sink{header: http.Header{}}
	template.Header.Set("Content-Type", contentType)
	template.Body = io.NopCloser(body)
	r := new(http.Request)
	return func(i int) bool {
		*r = *template
		body.Reset(edit(i, r))
		r.ContentLength = body.Size()
		clear(w.header)
		h.ServeHTTP(w, r)
		return w.status == http.StatusNoContent || w.status == http.StatusTooManyRequests
	}
}

// worldwide returns mobile numbers of every region in turn.
func worldwide(n int) func(int) string {
	rng, regions := rand.New(rand.NewPCG(1, 1)), slices.Sorted(maps.Keys(phonenumbers.GetSupportedRegions()))
	var all []string
	for i := 0; len(all) < n; i++ {
		if example := phonenumbers.GetExampleNumberForTypeInRegion(regions[i%len(regions)], phonenumbers.MOBILE); example != nil {
			text := phonenumbers.Format(example, phonenumbers.E164)
			text = fmt.Sprintf("%s%04d", text[:len(text)-4], rng.IntN(10_000))
			if phonenumbers.IsValidNumber(must(phonenumbers.Parse(text, ""))) { // a small country has few
				all = append(all, text)
			}
		}
	}
	return func(i int) string { return all[i] }
}

func TestMiddleware(t *testing.T) {
	const n = 30_000
	number := numbers(n)
	fmt.Printf("\n%-52s %9s %9s %7s %7s\n", "Time added to a JSON request, in ns", "smslimit", "peer", "ratio", "allocs")
	for _, s := range []struct {
		name, region string
		spell        func(int) string
	}{
		{"+8613800138000", "CN", number},
		{"13800138000", "CN", func(i int) string { return number(i)[3:] }},
		{"07400123456", "GB", func(i int) string { return "074" + number(i)[6:] }},
		{"every region, with +", "CN", worldwide(n)},
		{"+86 138-0013-8000", "CN", func(i int) string { return "+86 " + number(i)[3:6] + "-" + number(i)[6:10] + "-" + number(i)[10:] }},
		{"011 15 2345 6789", "AR", func(i int) string { return "011 15 2" + number(i)[7:] }},
	} {
		bodies := make([]string, n)
		for i := range bodies {
			bodies[i] = `{"phone":"` + s.spell(i) + `","scene":"login"}`
		}
		post := func(h http.Handler) op {
			return posting(h, "application/json", func(i int, _ *http.Request) string { return bodies[i] })
		}
		for _, f := range frameworks {
			r := load{callers: 1}.measure(t, []contender{
				{"bare", n, func(*testing.T) op { return post(f.build(nil, nil)) }},
				{"smslimit", n, func(*testing.T) op { return post(f.build(configFor(s.region, nil), nil)) }},
				{"peer", n, func(t *testing.T) op { return post(f.build(nil, peerGate(t, s.region))) }},
			})
			ours, theirs := r[1].perOp-r[0].perOp, r[2].perOp-r[0].perOp
			fmt.Printf("  %-50s %9.0f %9.0f %7.2f %7.1f\n", s.name+", "+f.name, ours, theirs, theirs/ours, r[1].allocs-r[0].allocs)
		}
	}
}

func TestKeyFuncs(t *testing.T) {
	const phone, part = "13800138000", "--b\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\n%s\r\n"
	number := numbers(50_000)
	with := func(name string, keyFunc smslimit.KeyFunc, edit func(*http.Request, string)) contender {
		return contender{"smslimit, " + name, 50_000, func(*testing.T) op {
			return posting(frameworks[0].build(configFor("CN", keyFunc), nil), "", func(i int, r *http.Request) string {
				edit(r, number(i)[3:])
				return ""
			})
		}}
	}
	contenders := []contender{
		with("header", smslimit.Header("X-Phone"), func(r *http.Request, n string) { r.Header.Set("X-Phone", n) }),
		with("path", smslimit.Param("phone"), func(r *http.Request, n string) { r.URL.Path = "/to/" + n }),
		with("query", nil, func(r *http.Request, n string) { r.URL.RawQuery = "phone=" + n }),
	}
	for _, kind := range []struct{ name, field, contentType, head, filler, tail string }{
		{"JSON", "phone", "application/json", `{"a":[`, `{"id":12,"tag":"xyz"},`, `0],"phone":"` + phone + `"}`},
		{"nested JSON", "user.phone", "application/json", `{"user":{`, `"tag":"some text here",`, `"phone":"` + phone + `"}}`},
		{"form", "phone", "application/x-www-form-urlencoded", "", "tag=some%20text%20here&", "phone=" + phone},
		{"multipart", "phone", "multipart/form-data; boundary=b", fmt.Sprintf(part, "phone", phone) + fmt.Sprintf(part, "file", ""), "some text in a file....", "\r\n--b--\r\n"},
	} {
		for _, size := range []int{50, 1 << 10, 32 << 10, 1 << 20} {
			body := kind.head + strings.Repeat(kind.filler, max(0, size-len(kind.head+kind.tail))/len(kind.filler)) + kind.tail
			contenders = append(contenders, contender{fmt.Sprintf("smslimit, %s of %d B", kind.name, len(body)), min(20_000, 30<<20/size), func(*testing.T) op {
				return posting(frameworks[0].build(configFor("CN", smslimit.Field(kind.field)), nil), kind.contentType, func(int, *http.Request) string { return body })
			}})
		}
	}
	load{callers: 1}.compare(t, "Whole request in process; those with a body are 429s", contenders...)
}

func TestLoopback(t *testing.T) {
	const n, callers = 40_000, 50
	number := numbers(n)
	over := func(name string, build func(*testing.T) http.Handler) contender {
		return contender{name, n, func(t *testing.T) op {
			server := httptest.NewServer(build(t))
			t.Cleanup(server.Close)
			server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = callers
			return func(i int) bool {
				res, err := server.Client().Post(server.URL+"/sms/send", "application/json", strings.NewReader(`{"phone":"`+number(i)+`"}`))
				return err == nil && res.Body.Close() == nil && res.StatusCode == http.StatusNoContent
			}
		}}
	}
	load{callers, true}.compare(t, "Gin over loopback, 50 callers",
		over("smslimit", func(*testing.T) http.Handler { return frameworks[1].build(configFor("CN", nil), nil) }),
		over("peer", func(t *testing.T) http.Handler { return frameworks[1].build(nil, peerGate(t, "CN")) }),
		over("no limiter", func(*testing.T) http.Handler { return frameworks[1].build(nil, nil) }))
}
