package arbiter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

func entryOf(facts ...fact) []byte {
	c := codec.Writer(nil)
	(&header{version: entryVersion, micros: 1_000_000}).fields(&c)
	for _, f := range facts {
		f.fields(&c)
	}
	return c.Bytes
}

func load(entries ...[]byte) (*scope, error) {
	tail := Tail{Whole: true}
	for i, data := range entries {
		tail.Entries = append(tail.Entries, Entry{Seq: int64(i + 1), Data: data})
	}
	s := newScope(&Arbiter{}, ScopeID{})
	return s, s.catchUp(time.Unix(2, 0), tail)
}

// Whatever is in the store, reading it fails or gives a state that compaction
// keeps and that can be taken down again.
func FuzzStoredEntries(f *testing.F) {
	a, b := leaseKey{1}, leaseKey{2}
	start := entryOf(
		fact{kind: tokensAbove, token: 7},
		fact{kind: attached, lease: a, epoch: 1, clientID: "a"},
		fact{kind: attached, lease: b, epoch: 2, clientID: "b"},
		fact{kind: robbed, lease: b, id: 1, name: "job"},
		fact{kind: holding, lease: a, id: 1, token: 7, flags: wire.Shared, name: "job"},
		fact{kind: requested, lease: b, id: 2, name: "job", clientID: "frame"},
	)
	f.Add(start, entryOf(fact{kind: heard, lease: a}, fact{kind: ponged, lease: b}, fact{kind: departed, lease: a}))
	f.Add(start, entryOf(fact{kind: requested, lease: b, id: 3, flags: wire.Steal, name: "job"}, fact{kind: released, lease: b, id: 3}))
	f.Add(start, entryOf(fact{kind: ended, lease: a}))
	f.Add(start, entryOf(fact{kind: released, lease: a, id: 9}))
	f.Add(start[:len(start)-1], []byte{entryVersion + 1})

	f.Fuzz(func(t *testing.T, first, second []byte) {
		s, err := load(first, second)
		if err != nil {
			return
		}
		compacted, err := load(s.encodeSnapshot())
		require.NoError(t, err)
		require.Equal(t, s.entries(), compacted.entries())
		require.Equal(t, s.bytes, compacted.bytes)
		require.Equal(t, s.token, compacted.token)
		require.Len(t, compacted.leases, len(s.leases))

		for key := range s.leases {
			s.record(fact{kind: ended, lease: key})
		}
		require.Empty(t, s.entries())
		require.Zero(t, s.bytes)
	})
}
