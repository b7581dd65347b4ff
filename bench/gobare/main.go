//go:build js

// Gobare is a page in Go with no tabonce, to weigh examples/goapp's page against.
package main

import (
	"fmt"
	"syscall/js"
	"time"
)

func main() {
	js.Global().Get("document").Set("title", fmt.Sprint(time.Now().Unix()))
}
