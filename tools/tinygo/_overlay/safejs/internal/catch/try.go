package catch

import "syscall/js"

func Try[Result any](fn func() Result) (result Result, err error) {
	err = js.Try(func() { result = fn() })
	return result, err
}

func TrySideEffect(fn func()) error { return js.Try(fn) }
