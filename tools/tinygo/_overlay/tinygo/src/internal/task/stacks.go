package task

import "unsafe"

// Each event takes a goroutine. Allocating its stack would be most of the cost
// of a call, and would bring on a collection every few dozen.
var (
	spareStacks [16]unsafe.Pointer
	spares      int
)

func (s *state) initialize(fn uintptr, args unsafe.Pointer, stackSize uintptr) {
	var stack unsafe.Pointer
	if spares > 0 {
		spares--
		stack, spareStacks[spares] = spareStacks[spares], nil
	} else {
		stack = runtime_alloc(stackSize, nil)
	}
	s.entry, s.args = fn, args
	s.canaryPtr = (*uintptr)(stack)
	*s.canaryPtr = stackCanary
	s.asyncifysp = unsafe.Add(stack, unsafe.Sizeof(stackCanary))
	s.top = unsafe.Add(stack, stackSize)
	s.csp = s.top
}

func (t *Task) clearStack() {
	stack := unsafe.Pointer(t.state.canaryPtr)
	memzero(stack, uintptr(t.state.top)-uintptr(stack))
	t.state.stackState = stackState{}
	if spares < len(spareStacks) {
		spareStacks[spares] = stack
		spares++
	}
}
