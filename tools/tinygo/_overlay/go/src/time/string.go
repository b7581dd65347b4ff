package time

// String is linked into any program that has both a Time and a Stringer, and
// would bring layouts and time zones with it. The library never calls it.
func (t Time) String() string { return string(appendInt([]byte("Unix time "), int(t.Unix()), 0)) }
