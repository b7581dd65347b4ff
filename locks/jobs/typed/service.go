package typed

import (
	"context"
	"encoding/json"

	"github.com/tabonce/tabonce/locks/jobs"
)

// Call is Runner.Call. The arguments travel as a JSON array, as JavaScript's do.
func Call[R any](ctx context.Context, r *jobs.Runner, name, method string, opts jobs.CallOptions, args ...any) (result R, err error) {
	data, err := encode(append([]any{}, args...))
	if err == nil {
		data, err = r.Call(ctx, name, method, data, opts)
	}
	if err != nil {
		return result, err
	}
	return decode[R](data)
}

// Method makes a method that takes one argument. A missing one is the zero value.
func Method[A, R any](fn func(context.Context, A) (R, error)) jobs.Method {
	return Method2(func(ctx context.Context, a A, _ json.RawMessage) (R, error) { return fn(ctx, a) })
}

// Method2 makes a method that takes two arguments. For more, take a struct.
func Method2[A, B, R any](fn func(context.Context, A, B) (R, error)) jobs.Method {
	return func(ctx context.Context, data []byte) ([]byte, error) {
		var a A
		var b B
		if len(data) > 0 {
			if err := json.Unmarshal(data, &[]any{&a, &b}); err != nil {
				return nil, &jobs.MethodError{Name: "TypeError", Message: err.Error()}
			}
		}
		result, err := fn(ctx, a, b)
		if err != nil {
			return nil, err
		}
		return encode(result)
	}
}

// Publish is Term.Publish.
func Publish(term *jobs.Term, message any) error {
	data, err := encode(message)
	if err != nil {
		return err
	}
	return term.Publish(data)
}

// Messages makes a Listener.OnMessage. fn gets an ErrJSON for a message that does not fit T.
func Messages[T any](fn func(T, error)) func([]byte) {
	return func(data []byte) { fn(decode[T](data)) }
}
