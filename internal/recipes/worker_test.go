package recipes

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit"
	"github.com/smslimit/smslimit/core/redisstore"
)

type job struct{ Phone, Receipt string } // both from the Decision

func work(ctx context.Context, limiter *smslimit.Limiter, j job) error {
	err := sendSMS(j.Phone)
	if errors.Is(err, errRejected) {
		return limiter.Refund(ctx, smslimit.Decision{Phone: j.Phone, Receipt: j.Receipt})
	}
	return err
}

func sendSMS(phone string) error { return new(outbox).send(phone) }

func TestWorkerRefundsFromAnotherProcess(t *testing.T) {
	server := miniredis.RunT(t)
	newProcess := func() *smslimit.Limiter {
		rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
		t.Cleanup(func() { _ = rdb.Close() })
		limiter, err := smslimit.New(smslimit.Options{Name: "codes", Store: redisstore.New(rdb), Timeout: 10 * time.Second})
		must(t, err)
		return limiter
	}
	web, worker := newProcess(), newProcess()
	take := func(phone string) smslimit.Decision {
		d, err := web.Take(t.Context(), smslimit.Request{Phone: phone})
		must(t, err)
		return d
	}

	for phone, wantErr := range map[string]error{number: nil, rejected: nil, timesOut: errTimeout} {
		d := take(phone)
		message, err := json.Marshal(job{d.Phone, d.Receipt})
		must(t, err)
		var j job
		must(t, json.Unmarshal(message, &j))
		if err := work(t.Context(), worker, j); !errors.Is(err, wantErr) {
			t.Errorf("%s: got %v, want %v", phone, err, wantErr)
		}
		if again := take(phone); again.Allowed != (phone == rejected) {
			t.Errorf("%s, asking again: %v", phone, again)
		}

		_ = work(t.Context(), worker, j) // the queue delivers it twice
		if take(phone).Allowed {
			t.Errorf("%s: one receipt was refunded twice", phone)
		}
	}
}
