// This example guards one route of a whole Gin app, and tells the client how
// long its resend button should wait.
package main

import (
	"log"
	"math"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/smslimit/smslimit"
)

func main() {
	limiter, err := smslimit.New(smslimit.Options{Region: "CN"})
	if err != nil {
		log.Fatal(err)
	}

	router := gin.New() // Default would log a number that comes in the query
	router.Use(gin.Recovery())
	// CORS and captcha middleware go here, before the limiter.
	router.Use(smslimit.Gin(smslimit.Config{Limiter: limiter, Routes: []string{"/sms/send"}}))

	router.POST("/sms/send", func(c *gin.Context) {
		d, ok := smslimit.FromRequest(c.Request)
		if !ok {
			c.String(http.StatusInternalServerError, "the limiter did not run")
			return
		}
		log.Print("send a code to d.Phone here: ", d)
		c.JSON(http.StatusOK, gin.H{"retry_after": math.Ceil(d.RetryAfter.Seconds())})
	})
	log.Fatal(router.Run("127.0.0.1:8080"))
}
