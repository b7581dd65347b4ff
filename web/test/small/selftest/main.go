//go:build js

// Selftest reports what the parts of Go that tools/tinygo replaces do. Both compilers must give the
// same report, but for its random numbers.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"syscall/js"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

func main() {
	js.Global().Call("report", map[string]any{
		"formats": formats(), "exceptions": exceptions(), "nested events": nestedEvents(), "timers": timers(), "heap": heap(),
		"waiters": waiters(), "random": random(),
	})
	select {}
}

func formats() []any {
	type name string
	cause := errors.New("cause")
	wrapped := fmt.Errorf("%w, then %w", errors.ErrUnsupported, cause)
	return []any{
		wrapped.Error(), errors.Is(wrapped, cause),
		fmt.Sprintf("%s %q %v %v %v", name("名"), "a\"\n\xff", true, nil, 1500*time.Millisecond),
		fmt.Sprintf("%d %04d %016x %x %d", -1, 7, uint64(1)<<63, []byte{0, 255}, time.Second),
		fmt.Sprint("a", 1, 2, cause),
	}
}

func exceptions() (results []any) {
	for range 5000 { // enough to use up a stack, if each left a frame behind
		_, thrown := jsx.Global("JSON").Call("parse", "{")
		_, notAFunction := safejs.Global().Call("missing")
		_, wrongType := safejs.Null().Int()
		results = []any{jsx.ErrorName(jsx.Wrap(thrown)), notAFunction.Error(), wrongType.Error()}
	}
	return results
}

// nestedEvents has goroutines that are ready together each call JavaScript that calls Go.
func nestedEvents() []any {
	results, done := make([]any, 3), make(chan bool)
	for i := range results {
		go func() {
			results[i] = jsx.Must(jsx.Func(func([]safejs.Value) any { return i }).Value().Invoke()).Type().String()
			done <- true
		}()
	}
	for range results {
		<-done
	}
	return results
}

func timers() []any {
	timer := time.NewTimer(time.Millisecond)
	time.Sleep(20 * time.Millisecond)
	wasPending := timer.Reset(time.Hour)
	select {
	case <-timer.C:
		return []any{wasPending, "a stale time"}
	default:
		return []any{wasPending, timer.Stop(), timer.Stop()}
	}
}

// waiters has goroutines wait on one channel, some of which give up, and returns what each received.
func waiters() []any {
	got, values, leave := make([]any, 7), make(chan int), make(chan bool)
	steps := make(chan bool, len(got))
	for i := range got {
		go func() {
			stop := leave
			if i%3 != 0 {
				stop = nil
			}
			steps <- true
			select {
			case got[i] = <-values:
			case <-stop:
			}
			steps <- true
		}()
		<-steps
	}
	close(leave)
	for value := range 4 {
		values <- value
	}
	for range got {
		<-steps
	}
	return got
}

// random draws as the library does for its ids.
func random() []any {
	draws := make([]any, 64)
	for i := range draws {
		draws[i] = fmt.Sprintf("%016x", rand.Uint64())
	}
	return draws
}

// heap counts objects that were damaged while others of every size came and went.
func heap() (damaged int) {
	seeded := rand.New(rand.NewPCG(1, 2))
	live := make([][]byte, 250)
	for round := range 20_000 {
		i := seeded.IntN(len(live))
		if !bytes.Equal(live[i], bytes.Repeat([]byte{byte(i + 1)}, len(live[i]))) {
			damaged++
		}
		// Only a pointer into the middle keeps it.
		whole := bytes.Repeat([]byte{byte(i + 1)}, 1+seeded.IntN(1<<seeded.IntN(18)))
		live[i] = whole[seeded.IntN(len(whole)):]
		if round%1000 == 0 {
			runtime.GC()
		}
	}
	return damaged
}
