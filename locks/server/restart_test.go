//go:build unix

package server_test

import (
	"context"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/remote"
)

// A balancer sends each connection to the next address.
type balancer struct {
	addresses []string
	dials     atomic.Int64
}

func (b *balancer) Dial(listener remote.Listener) remote.Conn {
	address := b.addresses[int(b.dials.Add(1)-1)%len(b.addresses)]
	return remote.WebSocket{URL: "ws://" + address + "/ws", Scope: "one browser"}.Dial(listener)
}

type tab struct {
	*locks.Manager
	*balancer
}

func openTab(t *testing.T, servers ...*process) tab {
	t.Helper()
	b := &balancer{}
	for _, p := range servers {
		b.addresses = append(b.addresses, p.address)
	}
	client := remote.New(remote.Config{Transport: b})
	t.Cleanup(client.Close)
	return tab{locks.New(client), b}
}

// ask makes a request and ignores its Doubted events, as a plain request from JavaScript does.
func (tab tab) ask(name string) (locks.Ticket, <-chan locks.Event) {
	events := make(chan locks.Event, 3)
	return tab.Backend().Enqueue(locks.Ask{Name: name}, func(e locks.Event) {
		if e.Type != locks.Doubted {
			events <- e
		}
	}), events
}

// A contention is one tab holding a lock while another waits for it.
type contention struct {
	ticket         locks.Ticket
	token          uint64
	holder, waiter <-chan locks.Event
}

func newContention(t *testing.T, holder, waiter tab) (c contention) {
	t.Helper()
	c.ticket, c.holder = holder.ask("held")
	c.token = receive(t, "the grant", c.holder).Token
	_, c.waiter = waiter.ask("held")
	snapshot, err := waiter.Query(t.Context())
	require.NoError(t, err)
	require.Len(t, snapshot.Pending, 1)
	return c
}

// end checks that the holder keeps the lock for longer than a lease, and that the waiter then gets it.
func (c contention) end(t *testing.T) {
	t.Helper()
	select {
	case e := <-c.holder:
		require.FailNow(t, "the holder lost its lock", "%+v", e)
	case e := <-c.waiter:
		require.FailNow(t, "the waiter did not wait", "%+v", e)
	case <-time.After(lease * 3 / 2):
	}
	c.ticket.Release()
	assert.Equal(t, locks.Released, receive(t, "the release", c.holder).Type)
	assert.Greater(t, receive(t, "the waiter's grant", c.waiter).Token, c.token)
}

func nothing(context.Context, locks.Lock) error { return nil }

func TestRestartLosesNoHoldAndStallsNoFreeName(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		server := startProcess(t, where)
		holder := openTab(t, server)
		s := newContention(t, holder, openTab(t, server))
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			require.NoError(t, holder.Request(t.Context(), "free", locks.Options{}, nothing))
			server.restart(signal)
			newcomer, try := openTab(t, server), locks.Options{IfAvailable: true}
			require.NoError(t, newcomer.Request(t.Context(), "free", try, nothing))
			require.ErrorIs(t, newcomer.Request(t.Context(), "held", try, nothing), locks.ErrBusy)
		}
		s.end(t)
	})
}

func TestSecondProcessOnOneFileIsRefused(t *testing.T) {
	t.Parallel()
	server := startProcess(t, newFolder(t))
	server.restart(syscall.SIGTERM) // opening an existing file must lock it too
	out, err := server.command().CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "another process is using it")
}

func TestFullDiskAcknowledgesNothingAndRecovers(t *testing.T) {
	t.Parallel()
	server := startProcess(t, newFolder(t))
	other := openTab(t, server)
	s := newContention(t, openTab(t, server), other)
	server.post("/disk?full", "")
	assert.GreaterOrEqual(t, server.post("/reports", "k").status, 500)
	assert.Equal(t, 503, server.post("/charge", "k").status)
	require.ErrorIs(t, other.Request(t.Context(), "free", locks.Options{IfAvailable: true}, nothing), locks.ErrUnavailable)

	server.post("/disk?empty", "")
	assert.Equal(t, "report 1", server.post("/reports", "k").body)
	require.NoError(t, other.Request(t.Context(), "free", locks.Options{}, nothing))
	s.end(t)
}

func TestKilledServerMakesOneReport(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		server := startProcess(t, where)
		retry := func(path, step string) (got response) {
			require.Zero(t, server.post(path, step, "Die", step).status)
			server.restart(syscall.SIGKILL)
			require.Eventually(t, func() bool {
				got = server.post(path, step)
				return got.status != 409
			}, timeout, pollInterval)
			return got
		}
		afresh, replay := retry("/reports", "in the handler"), retry("/reports", "after the commit")
		assert.Equal(t, []any{"report 1", false, "report 2", true}, []any{afresh.body, afresh.replayed(), replay.body, replay.replayed()})
		assertProblem(t, retry("/charge", "in the handler"), 500, "Outcome unknown")
		assert.Equal(t, "report 4", retry("/charge", "after the commit").body)
		assert.Equal(t, 4, where.app(t).effects(t))
	})
}

func TestOneKeySentToAllReplicasMakesOneReport(t *testing.T) {
	t.Parallel()
	where := newDatabase(t)
	servers := []*process{startProcess(t, where), startProcess(t, where), startProcess(t, where)}
	for i, path := range []string{"/reports", "/charge"} {
		var all sync.WaitGroup
		for n := range 51 {
			all.Go(func() { assert.Contains(t, []int{201, 409}, servers[n%3].post(path, "k").status) })
		}
		all.Wait()
		assert.Equal(t, i+1, where.app(t).effects(t))
	}
}

// Not parallel: it restarts the PostgreSQL that the other tests use.
func TestThreeReplicasStayExclusiveThroughFailures(t *testing.T) {
	where := newDatabase(t)
	a, b, c := startProcess(t, where), startProcess(t, where), startProcess(t, where)
	holder := openTab(t, a, b, c)
	s := newContention(t, holder, openTab(t, b, c, a))

	var cycles, inside atomic.Int64
	var lastToken atomic.Uint64
	ctx, stop := context.WithCancel(t.Context())
	var contenders sync.WaitGroup
	defer contenders.Wait()
	defer stop()
	for _, tab := range []tab{openTab(t, a, b, c), openTab(t, b, c, a), openTab(t, c, a, b)} {
		contenders.Go(func() {
			for ctx.Err() == nil {
				_ = tab.Request(ctx, "contended", locks.Options{}, func(_ context.Context, lock locks.Lock) error {
					assert.EqualValues(t, 1, inside.Add(1), "two tabs hold the lock")
					assert.Less(t, lastToken.Swap(lock.Token), lock.Token)
					time.Sleep(pollInterval)
					inside.Add(-1)
					cycles.Add(1)
					return nil
				})
			}
		})
	}
	// survive waits until the fault has made the holder reconnect, and work goes on.
	survive := func(fault func()) {
		dials := holder.dials.Load()
		fault()
		from := cycles.Load()
		require.Eventually(t, func() bool { return holder.dials.Load() > dials && cycles.Load() > from+20 }, timeout, pollInterval)
	}
	survive(func() { a.stop(syscall.SIGKILL) })
	a.start()
	survive(func() {
		for _, replica := range []*process{a, b, c} {
			replica.restart(syscall.SIGTERM)
		}
	})
	survive(func() { require.NoError(t, pg.Crash(t.Context())) })
	s.end(t)
}
