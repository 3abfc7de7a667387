package smslimit_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/smslimit/smslimit"
)

func ExampleGin() {
	router := gin.New()
	router.Use(smslimit.Gin(smslimit.Config{Routes: []string{"/sms/send"}}))
	router.POST("/sms/send", func(c *gin.Context) {
		if d, ok := smslimit.FromRequest(c.Request); ok {
			fmt.Println("send to", d.Phone)
		}
	})

	for range 2 {
		w := httptest.NewRecorder()
		router.ServeHTTP(w, httptest.NewRequest("POST", "/sms/send?phone=%2B8613800138000", nil))
		fmt.Println(w.Code)
	}
	// Output:
	// send to +8613800138000
	// 200
	// 429
}

func ExampleRefund() {
	handler := smslimit.Handler(smslimit.Config{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The provider rejected the message, so the next try need not wait.
		if err := smslimit.Refund(r); err != nil {
			log.Print(err)
		}
		w.WriteHeader(http.StatusBadGateway)
	}))

	for range 2 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest("POST", "/?phone=%2B8613800138000", nil))
		fmt.Println(w.Code)
	}
	// Output:
	// 502
	// 502
}

func ExampleNew() {
	limiter, err := smslimit.New(smslimit.Options{Region: "CN"})
	if err != nil {
		log.Fatal(err)
	}
	for _, phone := range []string{"138 0013 8000", "+86 13800138000"} {
		d, err := limiter.Take(context.Background(), smslimit.Request{Phone: phone})
		fmt.Println(d.Allowed, d.Phone, d.Rule, d.RetryAfter.Round(time.Minute), err)
	}
	// Output:
	// true +8613800138000 minute 1m0s <nil>
	// false +8613800138000 minute 1m0s <nil>
}
