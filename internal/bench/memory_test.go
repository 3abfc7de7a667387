package bench

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/smslimit/smslimit/core"
)

func inMemory(n int, w work) []contender {
	contenders := []contender{
		{"smslimit, Take", n, func(*testing.T) op { return w(taking(must(core.New(core.Options{})))) }},
	}
	for _, peer := range memoryPeers {
		contenders = append(contenders, contender{peer.name, n, func(t *testing.T) op { return w(peer.build(t)) }})
	}
	return contenders
}

func TestMemoryNewNumbers(t *testing.T) {
	contenders := inMemory(500_000, newNumbers(numbers(500_000)))
	load{callers: 1}.compare(t, "Memory, one caller, new numbers", contenders...)
	load{callers: 200}.compare(t, "Memory, 200 callers, new numbers", contenders...)
}

func TestMemoryRefusals(t *testing.T) {
	load{callers: 1}.compare(t, "Memory, one caller, refusing one number", inMemory(1_000_000, flood)...)
}

func TestHeap(t *testing.T) {
	const n = 1_000_000
	number := numbers(n)
	fmt.Printf("\nHeap per number with one send, at %d\n", n)
	// As from a request, each key is a string of its own.
	for _, c := range inMemory(n, newNumbers(func(i int) string { return string([]byte(number(i))) })) {
		scoped(t, func(t *testing.T) {
			before, do := heapInUse(), c.start(t)
			for i := range n {
				do(i)
			}
			fmt.Printf("  %-50s %8.0f B\n", c.name, (heapInUse()-before)/n)
			runtime.KeepAlive(do)
		})
	}
}

func TestMemoryScale(t *testing.T) {
	number := numbers(10_000_000)
	sized := func(n int) contender {
		return contender{fmt.Sprint("smslimit, ", n, " numbers"), n, func(*testing.T) op {
			return newNumbers(number)(taking(must(core.New(core.Options{Name: "login", Store: core.NewMemoryStore(n + 1)}))))
		}}
	}
	load{1, true}.compare(t, "Memory, Take while filling the store", sized(10_000), sized(1_000_000), sized(10_000_000))
}

func TestMemoryFeatures(t *testing.T) {
	load{callers: 1}.compare(t, "Memory, one caller", features(100_000, func(_ *testing.T, rules core.Rules) *core.Limiter {
		return must(core.New(core.Options{Rules: rules}))
	})...)
}
