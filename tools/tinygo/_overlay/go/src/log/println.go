package log

import "fmt"

// Println is all that go-indexeddb uses. A console has its own timestamps.
func Println(v ...any) { print(fmt.Sprintln(v...)) }
