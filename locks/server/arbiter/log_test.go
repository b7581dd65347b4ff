package arbiter

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

func entryOf(ops ...op) []byte {
	c := codec.Writer(nil)
	(&header{version: entryVersion, micros: 1_000_000}).fields(&c)
	for _, o := range ops {
		o.fields(&c)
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

// The bytes are spelt out, so that no change to the encoder can move them.
func TestFormatOneStaysReadable(t *testing.T) {
	a, b, c := strings.Repeat("A", 16), strings.Repeat("B", 16), strings.Repeat("C", 16)
	snapshot := "\x01\x01\x01" + "\x01\x07" + "\x02" + a + "\x01\x01a" + "\x02" + b + "\x01\x01b" + "\x02" + c + "\x01\x01c" +
		"\x0a" + b + "\x01\x00\x03job\x00" + "\x09" + a + "\x07\x01\x00\x03job\x00" + "\x07" + b + "\x02\x01\x03job\x01f"
	later := "\x01\x00\x02" + "\x03" + a + "\x04" + b + "\x05" + c + "\x06" + c + "\x08" + a + "\x01" + "\x07" + a + "\x02\x00\x03job\x00"
	s, err := load([]byte(snapshot), []byte(later))
	require.NoError(t, err)
	require.Equal(t, []wire.Entry{{Flags: wire.Shared | wire.Held, Name: "job", ClientID: "f"}, {Name: "job", ClientID: "a"}}, s.entries())
	require.EqualValues(t, 8, s.token)
	require.Len(t, s.leases, 2)
}

// Reading any bytes either fails, or gives a state that survives compaction and
// is empty once its leases have ended.
func FuzzStoredEntries(f *testing.F) {
	a, b := leaseKey{1}, leaseKey{2}
	start := entryOf(
		op{kind: opMinToken, token: 7},
		op{kind: opAttach, lease: a, epoch: 1, clientID: "a"},
		op{kind: opAttach, lease: b, epoch: 2, clientID: "b"},
		op{kind: opStolen, lease: b, id: 1, name: "job"},
		op{kind: opHold, lease: a, id: 1, token: 7, flags: wire.Shared, name: "job"},
		op{kind: opRequest, lease: b, id: 2, name: "job", clientID: "frame"},
	)
	f.Add(start, entryOf(op{kind: opHeard, lease: a}, op{kind: opPong, lease: b}, op{kind: opAbsent, lease: a}))
	f.Add(start, entryOf(op{kind: opRequest, lease: b, id: 3, flags: wire.Steal, name: "job"}, op{kind: opRelease, lease: b, id: 3}))
	f.Add(start, entryOf(op{kind: opEnd, lease: a}))
	f.Add(start, entryOf(op{kind: opRelease, lease: a, id: 9}))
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
			s.record(op{kind: opEnd, lease: key})
		}
		require.Empty(t, s.entries())
		require.Zero(t, s.bytes)
	})
}
