package bytes

import "unsafe"

// Equal spares the copies that TinyGo may make for string(a) == string(b).
func Equal(a, b []byte) bool {
	return unsafe.String(unsafe.SliceData(a), len(a)) == unsafe.String(unsafe.SliceData(b), len(b))
}
