package runtime

// These take the clock, randomness and output from JavaScript, in place of libc and WASI.

//go:wasmimport gojs runtime.wallClock
func wallClock() float64

// TinyGo derives the time of day from the monotonic clock, which stops while the machine sleeps.
//
//go:linkname now time.now
func now() (sec int64, nsec int32, mono int64) {
	ms := int64(wallClock())
	return ms / 1e3, int32(ms % 1e3 * 1e6), nanotime()
}

//go:wasmimport gojs runtime.monotonicClock
func monotonicClock() float64

func ticks() timeUnit { return timeUnit(monotonicClock() * 1e6) }

//go:wasmimport gojs runtime.wakeAfter
func wakeAfter(ms float64)

func sleepTicks(d timeUnit) { wakeAfter(float64(d) / 1e6) }

//go:wasmimport gojs runtime.random
func random() uint32

func hardwareRand() (n uint64, ok bool) { return uint64(random())<<32 | uint64(random()), true }

//go:wasmimport gojs runtime.printByte
func printByte(c uint32)

func putchar(c byte) { printByte(uint32(c)) }

//go:linkname syscall_Exit syscall.Exit
func syscall_Exit(int) { trap() }
