// This example guards one route of an Echo app, and refuses in the envelope that
// the API already uses.
package main

import (
	"encoding/json"
	"log"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/smslimit/smslimit"
)

type envelope struct {
	RetCode string `json:"retCode"`
	RetMsg  string `json:"retMsg"`
}

func reject(w http.ResponseWriter, _ *http.Request, rej smslimit.Rejection) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(rej.Status)
	_ = json.NewEncoder(w).Encode(envelope{"-1", rej.Detail})
}

func main() {
	limiter, err := smslimit.New(smslimit.Options{Region: "CN"})
	if err != nil {
		log.Fatal(err)
	}

	e := echo.New()
	e.Use(smslimit.Echo(smslimit.Config{
		Limiter:  limiter,
		KeyFunc:  smslimit.Field("mobile"),
		Routes:   []string{"/sms/send"},
		OnReject: reject,
	}))

	e.POST("/sms/send", func(c echo.Context) error {
		d, ok := smslimit.FromRequest(c.Request())
		if !ok {
			return c.JSON(http.StatusInternalServerError, envelope{"-1", "the limiter did not run"})
		}
		log.Print("send a code to d.Phone here: ", d)
		return c.JSON(http.StatusOK, envelope{"0", "sent"})
	})
	log.Fatal(e.Start("127.0.0.1:8080"))
}
