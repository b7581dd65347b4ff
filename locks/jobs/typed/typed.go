// Package typed is package jobs with your own types in place of bytes.
//
// Values are JSON, as JavaScript's are, so both can share a key, a service or an
// outbox. It is a package of its own because encoding/json is large in a browser.
package typed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
)

// ErrJSON means that a value cannot be made JSON, or that JSON does not fit its type.
var ErrJSON = errors.New("bad JSON value")

func encode(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrJSON, err)
	}
	return data, nil
}

// decode gives the zero value for no bytes, which are JavaScript's undefined.
func decode[T any](data []byte) (value T, err error) {
	if len(data) > 0 {
		if err := json.Unmarshal(data, &value); err != nil {
			return *new(T), fmt.Errorf("%w: %w", ErrJSON, err)
		}
	}
	return value, nil
}

// An Attempt is a jobs.Attempt whose previous value has a type.
type Attempt[T any] struct {
	Number         uint64
	IdempotencyKey string
	// Previous is nil if there is none.
	Previous *T
}

// A Job returns the value to store.
type Job[T any] func(context.Context, Attempt[T]) (T, error)

// A Result is a jobs.Result whose value has a type. At is zero if nothing is stored.
type Result[T any] struct {
	Ran   bool
	Value T
	At    time.Time
	Stale bool
}

func resultOf[T any](r jobs.Result, err error) (Result[T], error) {
	value, bad := decode[T](r.Value)
	if err == nil {
		err = bad
	}
	return Result[T]{r.Ran, value, r.At, r.Stale}, err
}

// untyped converts job to a jobs.Job. If a value cannot be made JSON, unstorable decides what
// error the job returns.
func (job Job[T]) untyped(unstorable func(T, error) error) jobs.Job {
	if job == nil {
		return nil
	}
	return func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
		attempt := Attempt[T]{Number: a.Number, IdempotencyKey: a.IdempotencyKey}
		if previous, err := decode[T](a.Previous); err == nil && a.Previous != nil {
			attempt.Previous = &previous
		}
		value, err := job(ctx, attempt)
		if err != nil {
			return nil, err
		}
		data, err := encode(value)
		if err != nil {
			err = unstorable(value, err)
		}
		return data, err
	}
}

// run calls helper with the job. If the job's value cannot be made JSON, the job is still
// recorded as done, with an empty value, so that the next tab does not repeat it.
func (job Job[T]) run(helper func(jobs.Job) (jobs.Result, error)) (Result[T], error) {
	var returned T
	var unstorable error
	result, err := resultOf[T](helper(job.untyped(func(value T, err error) error {
		returned, unstorable = value, err
		return nil
	})))
	if unstorable != nil {
		return Result[T]{Ran: true, Value: returned}, errors.Join(jobs.ErrUnsaved, unstorable, err)
	}
	return result, err
}

// Once is Runner.Once. A stored value that does not fit T is an [ErrJSON].
func Once[T any](ctx context.Context, r *jobs.Runner, key string, opts jobs.OnceOptions, job Job[T]) (Result[T], error) {
	return job.run(func(job jobs.Job) (jobs.Result, error) { return r.Once(ctx, key, opts, job) })
}

// Refresh is Runner.Refresh. A stored value that does not fit T is a miss.
func Refresh[T any](ctx context.Context, r *jobs.Runner, key string, opts jobs.RefreshOptions, job Job[T]) (Result[T], error) {
	opts.Valid = fits[T](opts.Valid)
	return job.run(func(job jobs.Job) (jobs.Result, error) { return r.Refresh(ctx, key, opts, job) })
}

// Fresh makes a RefreshOptions.Fresh.
func Fresh[T any](fresh func(value T, at time.Time) bool) func([]byte, time.Time) bool {
	return func(data []byte, at time.Time) bool {
		value, err := decode[T](data)
		return err == nil && fresh(value, at)
	}
}

func fits[T any](valid func([]byte) bool) func([]byte) bool {
	return func(data []byte) bool {
		_, err := decode[T](data)
		return err == nil && (valid == nil || valid(data))
	}
}

// Poll is Runner.Poll. A value that cannot be made JSON is a failed poll.
func Poll[T any](ctx context.Context, r *jobs.Runner, name string, opts jobs.PollOptions, job Job[T]) error {
	return r.Poll(ctx, name, opts, job.untyped(func(_ T, err error) error { return err }))
}

// Watch is Runner.Watch. fn gets nil when the value goes, and for one that does not fit T.
func Watch[T any](ctx context.Context, r *jobs.Runner, key string, fn func(value *T, at time.Time)) error {
	return r.Watch(ctx, key, func(data []byte, at time.Time) {
		if value, err := decode[T](data); err == nil && data != nil {
			fn(&value, at)
		} else {
			fn(nil, time.Time{})
		}
	})
}

// Get is Runner.Get. A stored value that does not fit T is an [ErrJSON].
func Get[T any](ctx context.Context, r *jobs.Runner, key string) (Result[T], error) {
	return resultOf[T](r.Get(ctx, key))
}

// Set is Runner.Set.
func Set(ctx context.Context, r *jobs.Runner, key string, value any) error {
	data, err := encode(value)
	if err != nil {
		return err
	}
	return r.Set(ctx, key, data)
}

// Enqueue is Runner.Enqueue.
func Enqueue(ctx context.Context, r *jobs.Runner, name string, item any) error {
	data, err := encode(item)
	if err != nil {
		return err
	}
	return r.Enqueue(ctx, name, data)
}

// Drain is Runner.Drain. An item that is not JSON is a jobs.ErrUndeliverable. One that is
// JSON but does not fit T may be from a newer build, so it fails, and holds up the rest
// for as long as this tab leads. To give such items up, take a json.RawMessage.
func Drain[T any](ctx context.Context, r *jobs.Runner, name string, opts jobs.Options, handle func(context.Context, T, jobs.Attempt) error) error {
	return r.Drain(ctx, name, opts, func(ctx context.Context, data []byte, a jobs.Attempt) error {
		item, err := decode[T](data)
		if err != nil && !json.Valid(data) {
			return fmt.Errorf("%w: %w", jobs.ErrUndeliverable, err)
		} else if err != nil {
			return err
		}
		return handle(ctx, item, a)
	})
}
