package ginadapter_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/smslimit/smslimit/ginadapter"
	"github.com/smslimit/smslimit/nethttp"
)

type form struct{ Phone string }

func TestWithGinsOwnHelpers(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	for name, c := range map[string]struct {
		earlier gin.HandlerFunc
		keyFunc nethttp.KeyFunc
	}{
		"after ShouldBindBodyWith": {earlier: func(c *gin.Context) { _ = c.ShouldBindBodyWithJSON(new(form)) }},
		"after a new body was set": {earlier: func(c *gin.Context) {
			c.Set(gin.BodyBytesKey, []byte("encrypted"))
		}},
		"from the context": {
			func(c *gin.Context) { c.Set("phone", "+8613800138000") },
			func(r *http.Request) (string, error) { return ginadapter.Context(r).GetString("phone"), nil },
		},
		"a KeyFunc that binds": {func(*gin.Context) {}, func(r *http.Request) (string, error) {
			var f form
			err := ginadapter.Context(r).ShouldBindJSON(&f)
			return f.Phone, err
		}},
	} {
		router := gin.New()
		const route = `/sms\:send`
		router.POST(route, c.earlier, ginadapter.Middleware(nethttp.Config{KeyFunc: c.keyFunc, Routes: []string{route}}), func(c *gin.Context) {
			_ = c.BindJSON(new(form))
		})
		for _, want := range []int{200, 429} {
			w := httptest.NewRecorder()
			router.ServeHTTP(w, httptest.NewRequest("POST", "/sms:send", strings.NewReader(`{"phone":"+8613800138000"}`)))
			if w.Code != want {
				t.Errorf("%s: got %d %s, want %d", name, w.Code, w.Body, want)
			}
		}
	}
}
