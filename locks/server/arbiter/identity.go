package arbiter

import (
	"crypto/rand"
	"math"
	"time"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// IdentityScope names the log whose one entry is the store's identity.
func IdentityScope() ScopeID { return ScopeID([]byte("tabonce.store.id")) }

// identitySeq is the highest possible, so that the identity is never deleted as idle.
const identitySeq = math.MaxInt64

// identify reads the store's identity, or makes one and returns the write that
// stores it. The identity is a random id. When it changes, a browser knows that the
// arbiter has lost its store, or does not share one with its replicas.
func identify(now time.Time, tail Tail) (id string, writes []Write) {
	if len(tail.Entries) > 0 {
		c := codec.Reader(tail.Entries[0].Data)
		new(header).fields(&c)
		return string(c.Bytes), nil
	}
	id = rand.Text()
	c := codec.Writer(nil)
	(&header{entryVersion, 1, uint64(now.UnixMicro())}).fields(&c)
	return id, []Write{{Scope: IdentityScope(), Append: []Entry{{identitySeq, append(c.Bytes, id...)}}}}
}

// reportOtherStore logs, at most once a minute, that a browser knows another store.
func (a *Arbiter) reportOtherStore() {
	if now := time.Now().Unix(); now-a.reportedOtherStore.Load() >= 60 {
		a.reportedOtherStore.Store(now)
		a.cfg.Logger.Error("arbiter: a browser has come from another lock store: either this arbiter has lost its data or its power, " +
			"or the arbiters behind one address do not share a store; tabs keep their locks, and new grants wait until they agree")
	}
}
