package runtime

import "unsafe"

// TinyGo compares a byte at a time, even a large value with itself. bytes.Equal comes here too.
func stringEqual(x, y string) bool {
	if len(x) != len(y) {
		return false
	}
	a, b, i := unsafe.Pointer(unsafe.StringData(x)), unsafe.Pointer(unsafe.StringData(y)), 0
	if a == b {
		return true
	}
	for ; i+8 <= len(x); i += 8 {
		if *(*uint64)(unsafe.Add(a, i)) != *(*uint64)(unsafe.Add(b, i)) {
			return false
		}
	}
	return memequal(unsafe.Add(a, i), unsafe.Add(b, i), uintptr(len(x)-i))
}
