package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/smslimit/smslimit/core"
)

// A job is only text, so it could go through a real queue to another process.
// That process would need a limiter with the same Name, on the same Redis.
type job struct{ Phone, Receipt string }

var errRejected = errors.New("the provider rejected the message")

// sendCode stands in for a provider that rejects numbers ending in 99.
func sendCode(phone string) error {
	if strings.HasSuffix(phone, "99") {
		return errRejected
	}
	return nil
}

func work(queue <-chan job, limiter *core.Limiter) {
	for j := range queue {
		err := sendCode(j.Phone)
		if errors.Is(err, errRejected) { // not after a timeout: that SMS may have gone out
			send := core.Decision{Phone: j.Phone, Receipt: j.Receipt}
			err = errors.Join(err, limiter.Refund(context.Background(), send))
		}
		if err != nil {
			slog.Error("the code was not sent", "err", err)
			continue
		}
		slog.Info("sent a code", "receipt", j.Receipt)
	}
}
