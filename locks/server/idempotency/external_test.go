package idempotency_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/server/idempotency"
)

var errDown = errors.New("the store is down")

// A flakyStore keeps the record of one key, and fails on demand.
type flakyStore struct {
	down      atomic.Bool // updates fail
	ambiguous atomic.Bool // the next update commits, and then fails

	mu   sync.Mutex
	data []byte
}

func (s *flakyStore) Get(context.Context, idempotency.ID) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.data, nil
}

func (s *flakyStore) Claims(ctx context.Context) ([][]byte, error) {
	data, err := s.Get(ctx, idempotency.ID{})
	return [][]byte{data}, err
}

func (s *flakyStore) Update(_ context.Context, _ idempotency.ID, _ bool, change func(any, []byte) (*idempotency.Row, error)) error {
	if s.down.Load() {
		return errDown
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	row, err := change(nil, s.data)
	if row == nil || err != nil {
		return err
	}
	if s.data = row.Data; s.ambiguous.Swap(false) {
		return errDown
	}
	return nil
}

type charger struct {
	*idempotency.External[any]
	store *flakyStore
	runs  int
}

func onFlakyStore(t *testing.T, test func(*testing.T, *charger)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		store, opts := &flakyStore{}, idempotency.Options{Logger: slog.New(slog.DiscardHandler)}
		test(t, &charger{External: idempotency.NewExternal(store, signedInUser, opts), store: store})
	})
}

// charge sends the one key, and returns the status.
func (c *charger) charge(meanwhile func()) int {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/charge", nil)
	r.Header.Set("Idempotency-Key", "k")
	c.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		c.runs++
		meanwhile()
	})).ServeHTTP(w, r)
	return w.Code
}

func nothing() {}

func TestOutcomeOutlastsAShortOutageOfTheStore(t *testing.T) {
	onFlakyStore(t, func(t *testing.T, c *charger) {
		assert.Equal(t, 200, c.charge(func() {
			c.store.down.Store(true)
			time.AfterFunc(3*time.Second, func() { c.store.down.Store(false) })
		}))
		time.Sleep(time.Minute)
		assert.Equal(t, 200, c.charge(nothing))
		assert.Equal(t, 1, c.runs)
	})
}

func TestOutcomeIsUnknownAfterALongOutage(t *testing.T) {
	onFlakyStore(t, func(t *testing.T, c *charger) {
		assert.Equal(t, 200, c.charge(func() { c.store.down.Store(true) }))
		time.Sleep(time.Minute)
		c.store.down.Store(false)
		assert.Equal(t, 500, c.charge(nothing))
		assert.Equal(t, 1, c.runs)
	})
}

func TestClaimThatMayHaveBeenStoredIsTakenBack(t *testing.T) {
	onFlakyStore(t, func(t *testing.T, c *charger) {
		c.store.ambiguous.Store(true)
		assert.Equal(t, 503, c.charge(nothing))
		assert.Equal(t, 200, c.charge(nothing))
		assert.Equal(t, 1, c.runs)
	})
}

func TestRunningHandlerCannotBeSettledThoughItsClaimLapsed(t *testing.T) {
	onFlakyStore(t, func(t *testing.T, c *charger) {
		assert.Equal(t, 200, c.charge(func() {
			c.store.down.Store(true)
			time.Sleep(time.Minute + time.Second)
			c.store.down.Store(false)

			assert.Equal(t, 409, c.charge(nothing))
			unknown, err := c.Unknown(t.Context())
			require.NoError(t, err)
			assert.Empty(t, unknown)
			key := idempotency.Key{Principal: "user-1", Method: "POST", Path: "/charge", Value: "k"}
			assert.ErrorIs(t, c.Settle(t.Context(), key, nil), idempotency.ErrNotUnknown)
		}))
	})
}
