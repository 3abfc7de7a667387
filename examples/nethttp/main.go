// This example guards one net/http route, and refunds a message that the
// provider rejects.
package main

import (
	"errors"
	"log"
	"net/http"
	"strings"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/nethttp"
)

var errRejected = errors.New("the provider rejected the message")

// sendCode stands in for a provider that rejects numbers ending in 99.
func sendCode(phone string) error {
	if strings.HasSuffix(phone, "99") {
		return errRejected
	}
	return nil
}

func send(w http.ResponseWriter, r *http.Request) {
	d, ok := nethttp.FromRequest(r)
	if !ok {
		http.Error(w, "the limiter did not run", http.StatusInternalServerError)
		return
	}
	err := sendCode(d.Phone)
	if errors.Is(err, errRejected) { // not after a timeout: that SMS may have gone out
		err = errors.Join(err, nethttp.Refund(r))
	}
	if err != nil {
		log.Print(err)
		http.Error(w, "the code was not sent", http.StatusBadGateway)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func main() {
	limiter, err := core.New(core.Options{Region: "CN"})
	if err != nil {
		log.Fatal(err)
	}
	limit := nethttp.Middleware(nethttp.Config{Limiter: limiter})

	mux := http.NewServeMux()
	mux.Handle("POST /sms/send", limit(http.HandlerFunc(send)))
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", mux))
}
