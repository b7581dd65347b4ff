package arbiter

import (
	"context"
	"crypto/rand"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// The store's identity is the one entry of this log. Its Seq keeps it from ever being idle.
var identityLog = ScopeID([]byte("tabonce.store.id"))

const identitySeq = math.MaxInt64

// An identity is a random id by which a browser tells that an arbiter has lost
// its store, or does not share one with its replicas.
type identity struct {
	id       atomic.Pointer[string]
	reported atomic.Int64 // Unix time of the last report
}

// load returns the id, and gives the store one if it has none.
func (i *identity) load(ctx context.Context, store Store) (string, error) {
	if id := i.id.Load(); id != nil {
		return *id, nil
	}
	id := rand.Text()
	var unreadable error
	err := store.Update(ctx, []Cursor{{Scope: identityLog}}, func(now time.Time, tails []Tail) []Write {
		if len(tails[0].Entries) > 0 {
			c := codec.Reader(tails[0].Entries[0].Data)
			_, unreadable = readHeader(&c)
			id = string(c.Bytes)
			return nil
		}
		c := codec.Writer(nil)
		(&header{entryVersion, 1, uint64(now.UnixMicro())}).fields(&c)
		return []Write{{Scope: identityLog, Append: []Entry{{identitySeq, append(c.Bytes, id...)}}, Weight: Grant}}
	})
	if err == nil {
		err = unreadable
	}
	if err == nil {
		i.id.Store(&id)
	}
	return id, err
}

// forget makes the next load ask the store, which may have been replaced.
func (i *identity) forget() { i.id.Store(nil) }

// reportOther logs, at most once a minute, that a browser knows another store.
func (i *identity) reportOther(log *slog.Logger) {
	if now := time.Now().Unix(); now-i.reported.Load() >= 60 {
		i.reported.Store(now)
		log.Error("arbiter: a browser has come from another lock store: either this arbiter has lost its data, " +
			"or the arbiters behind one address do not share a store; tabs keep their locks, and new grants wait until they agree")
	}
}
