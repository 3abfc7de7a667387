package core_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/smslimit/smslimit/core"
)

func ExampleLimiter_Verified() {
	ctx := context.Background()
	limiter, err := core.New(core.Options{Rules: core.Rules{{By: core.ByAll, Max: 1, Per: time.Hour, Unverified: true}}})
	if err != nil {
		log.Fatal(err)
	}
	ask := func(phone string) {
		d, err := limiter.Take(ctx, core.Request{Phone: phone})
		fmt.Println(d.Allowed, err)
	}
	ask("+8613800138000")
	ask("+8613900139000")
	if err := limiter.Verified(ctx, "+8613800138000"); err != nil {
		log.Fatal(err)
	}
	ask("+8613900139000")
	// Output:
	// true <nil>
	// false <nil>
	// true <nil>
}

func ExampleLimiter_Status() {
	ctx, customer := context.Background(), core.Request{Phone: "+8613800138000"}
	var rules core.Rules
	if err := rules.UnmarshalText([]byte("2/hour lock 3h, 10/week")); err != nil {
		log.Fatal(err)
	}
	limiter, err := core.New(core.Options{Rules: rules})
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		if _, err := limiter.Take(ctx, customer); err != nil {
			log.Fatal(err)
		}
	}

	status, err := limiter.Status(ctx, customer)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range status {
		fmt.Printf("%s: %d of %d, locked for %s\n", s.Rule, s.Used, s.Max, s.LockedFor.Round(time.Hour))
	}
	// Output:
	// hour: 2 of 2, locked for 3h0m0s
	// 168h: 2 of 10, locked for 0s
}
