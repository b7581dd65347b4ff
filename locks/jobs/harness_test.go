package jobs_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/jobstoretest"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/lockstest"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

const key = "job"

var errOwn = errors.New("the job's own error")

func TestMemoryStore(t *testing.T) {
	jobstoretest.Run(t, func() func() jobs.Store {
		s := &jobs.MemoryStore{}
		return func() jobs.Store { return s }
	})
}

// A browser is the tabs that share locks, a store and a bus, on a fake clock.
type browser struct {
	*testing.T
	manager func() *locks.Manager
	store   spyStore
	bus     jobs.Bus
}

// onEachBackend runs test on memory locks, and on real clients of a real arbiter.
func onEachBackend(t *testing.T, test func(*browser)) {
	t.Run("memory", func(t *testing.T) { onMemory(t, test) })
	t.Run("arbiter", func(t *testing.T) {
		testbed.Run(t, arbiter.Config{}, func(bed *testbed.Cluster) {
			test(&browser{T: bed.T, bus: &jobs.MemoryBus{}, manager: func() *locks.Manager { return bed.Tab().Manager }})
		})
	})
}

// onArbiter also gives a tab named "cut", whose connection the test can break.
func onArbiter(t *testing.T, test func(b *browser, tab *jobs.Runner, line *testbed.Tab)) {
	testbed.Run(t, arbiter.Config{}, func(bed *testbed.Cluster) {
		b, cut := &browser{T: bed.T, bus: &jobs.MemoryBus{}, manager: func() *locks.Manager { return bed.Tab().Manager }}, bed.Tab()
		test(b, jobs.New(cut.Manager, jobs.Config{Store: &b.store, Bus: b.bus, Tab: "cut"}), cut)
	})
}

func onMemory(t *testing.T, test func(*browser)) {
	synctest.Test(t, func(t *testing.T) {
		test(&browser{T: t, bus: &jobs.MemoryBus{}, manager: lockstest.NewMemory().Tab})
	})
}

func (b *browser) tab(name string) *jobs.Runner {
	return jobs.New(b.manager(), jobs.Config{Store: &b.store, Bus: b.bus, Tab: name})
}

// waitForRoundTrips allows time for a few round trips.
func waitForRoundTrips() { synctest.Sleep(50 * time.Millisecond) }

// An operation is a helper running in the background.
type operation struct {
	t      *testing.T
	stop   context.CancelFunc
	done   chan struct{}
	result jobs.Result
	err    error
}

func (b *browser) start(fn func(context.Context) (jobs.Result, error)) *operation {
	ctx, stop := context.WithCancel(b.Context())
	c := &operation{t: b.T, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.result, c.err = fn(ctx)
	}()
	b.Cleanup(func() { <-c.done })
	waitForRoundTrips()
	return c
}

func (c *operation) running() bool {
	select {
	case <-c.done:
		return false
	default:
		return true
	}
}

// ended returns the outcome of an operation that is about to end.
func (c *operation) ended() (jobs.Result, error) {
	c.t.Helper()
	waitForRoundTrips()
	require.False(c.t, c.running(), "the call has not returned")
	return c.result, c.err
}

func (b *browser) once(tab *jobs.Runner, opts jobs.Options, job jobs.Job) *operation {
	return b.start(func(ctx context.Context) (jobs.Result, error) {
		return tab.Once(ctx, key, jobs.OnceOptions{Options: opts}, job)
	})
}

func (b *browser) refresh(tab *jobs.Runner, opts jobs.RefreshOptions, job jobs.Job) *operation {
	return b.start(func(ctx context.Context) (jobs.Result, error) { return tab.Refresh(ctx, key, opts, job) })
}

func (b *browser) lead(tab *jobs.Runner, task jobs.Task) *operation {
	return b.start(func(ctx context.Context) (jobs.Result, error) {
		return jobs.Result{}, tab.Lead(ctx, key, jobs.Options{}, task)
	})
}

func (b *browser) poll(tab *jobs.Runner, opts jobs.PollOptions, job jobs.Job) *operation {
	return b.start(func(ctx context.Context) (jobs.Result, error) { return jobs.Result{}, tab.Poll(ctx, key, opts, job) })
}

// steal takes the job's lock for a while.
func (b *browser) steal(hold time.Duration) *operation {
	m := b.manager()
	return b.start(func(ctx context.Context) (jobs.Result, error) {
		return jobs.Result{}, m.Request(ctx, key, locks.Options{Steal: true}, func(ctx context.Context, _ locks.Lock) error {
			return sleep(ctx, hold)
		})
	})
}

func (b *browser) watch(tab *jobs.Runner) *recorder {
	values := &recorder{}
	b.start(func(ctx context.Context) (jobs.Result, error) {
		return jobs.Result{}, tab.Watch(ctx, key, func(value []byte, _ time.Time) { values.note(string(value)) })
	})
	return values
}

// events records the events of those types, as a separate tab receives them.
func (b *browser) events(types ...jobs.EventType) *recorder {
	events := &recorder{}
	b.Cleanup(b.tab("listener").OnEvent(func(e jobs.Event) {
		if !slices.Contains(types, e.Type) {
			return
		}
		line := e.Tab + " " + string(e.Type)
		if detail := strings.Trim(string(e.Reason)+", "+e.Error, ", "); detail != "" {
			line += ": " + detail
		}
		events.note(line)
	}))
	return events
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func gives(value string) jobs.Job { return givesAfter(0, value) }

func givesAfter(d time.Duration, value string) jobs.Job {
	return func(ctx context.Context, _ jobs.Attempt) ([]byte, error) { return []byte(value), sleep(ctx, d) }
}

// ignoresCancel is givesAfter, but ignores its context.
func (b *browser) ignoresCancel(d time.Duration, value string) jobs.Job {
	return func(_ context.Context, a jobs.Attempt) ([]byte, error) { return givesAfter(d, value)(b.Context(), a) }
}

func (b *browser) mustNotRun(context.Context, jobs.Attempt) ([]byte, error) {
	b.Error("the job ran")
	return nil, nil
}

type recorder struct {
	mu    sync.Mutex
	lines []string
}

func (d *recorder) note(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, line)
}

// take returns what was noted since it was last called.
func (d *recorder) take() (lines []string) {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	lines, d.lines = d.lines, nil
	return lines
}

// A spyStore counts its traffic, and fails or stalls on demand.
type spyStore struct {
	jobs.MemoryStore
	failReads, failWrites       atomic.Bool
	room                        atomic.Int64 // if set, the most bytes in a value
	writeTime                   atomic.Int64
	transactions, read, written atomic.Int64
}

var errDisk = errors.New("disk trouble")

func (s *spyStore) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	if s.transactions.Add(1); s.failReads.Load() {
		return nil, errDisk
	}
	values, err := s.MemoryStore.Get(ctx, keys...)
	for _, value := range values {
		s.read.Add(int64(len(value)))
	}
	return values, err
}

func (s *spyStore) Update(ctx context.Context, keys []string, change func([][]byte) ([]jobs.Write, error)) error {
	if s.transactions.Add(1); s.failWrites.Load() {
		return errDisk
	}
	time.Sleep(time.Duration(s.writeTime.Load()))
	return s.MemoryStore.Update(ctx, keys, func(old [][]byte) ([]jobs.Write, error) {
		for _, value := range old {
			s.read.Add(int64(len(value)))
		}
		writes, err := change(old)
		for _, w := range writes {
			s.written.Add(int64(len(w.Value)))
			if room := s.room.Load(); room > 0 && int64(len(w.Value)) > room {
				return nil, jobs.ErrStorageFull
			}
		}
		return writes, err
	})
}
