package sqlite

import (
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabonce/tabonce/locks/server/arbiter"
)

func openAt(t require.TestingT, path, boot string) *Locks {
	s, err := openLocks(path, boot)
	require.NoError(t, err)
	s.stopUpkeep()
	return s
}

// kill leaves the file with the rows that a killed process would.
func kill(t require.TestingT, s *Locks) {
	require.NoError(t, s.wal.Close())
	require.NoError(t, s.conn.close())
}

func TestTheIdentityIsDeletedOnlyIfTheMachineStoppedWithTheStoreOpen(t *testing.T) {
	closeStore := func(t require.TestingT, s *Locks) { require.NoError(t, s.Close()) }
	for name, c := range map[string]struct {
		stop     func(require.TestingT, *Locks)
		from, to string
		kept     bool
	}{
		"closed, then rebooted":         {closeStore, "first", "second", true},
		"killed":                        {kill, "first", "first", true},
		"power cut":                     {kill, "first", "second", false},
		"moved to where there is no id": {kill, "first", "", false},
		"every grant was synced":        {kill, "", "second", true},
	} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "locks.db")
			s := openAt(t, path, c.from)
			reserved := s.Reserved()
			assert.Equal(t, c.from != "", reserved > time.Now().UnixMicro(), name)
			require.NoError(t, s.append([]arbiter.Write{{Scope: arbiter.IdentityScope(), Append: []arbiter.Entry{{Seq: 1, Data: []byte("id")}}}}))
			c.stop(t, s)

			for range 2 {
				s = openAt(t, path, c.to)
				tail, err := s.read(arbiter.IdentityScope())
				require.NoError(t, err)
				if c.kept {
					assert.Len(t, tail.Entries, 1, name)
					assert.Zero(t, tail.Floor, name)
				} else {
					assert.Equal(t, arbiter.Tail{Whole: true, Floor: reserved}, tail, name)
					assert.GreaterOrEqual(t, time.Now().UnixMicro(), reserved, name)
				}
				kill(t, s)
			}
		})
	}
}

func TestLogsReadTheSameWheneverTheJournalIsMerged(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		path := filepath.Join(dir, time.Now().Format("150405.000000000"))
		s := openAt(t, path, "boot")
		defer func() { kill(t, s) }()
		var logs [2][]arbiter.Entry
		var seq, floor int64
		scope := rapid.IntRange(0, len(logs)-1)
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				seq++
				i, e := scope.Draw(t, "scope"), arbiter.Entry{Seq: seq, Data: []byte{byte(seq)}}
				w := arbiter.Write{Scope: arbiter.ScopeID{byte(i)}, Append: []arbiter.Entry{e}, Trim: rapid.Int64Range(0, seq).Draw(t, "trim")}
				require.NoError(t, s.append([]arbiter.Write{w}))
				logs[i] = slices.DeleteFunc(append(logs[i], e), func(e arbiter.Entry) bool { return e.Seq < w.Trim })
			},
			"delete": func(t *rapid.T) {
				i := scope.Draw(t, "scope")
				logs[i], floor = nil, seq+1
				require.NoError(t, s.append([]arbiter.Write{{Scope: arbiter.ScopeID{byte(i)}, Trim: floor}}))
			},
			"merge": func(t *rapid.T) { require.NoError(t, s.merge()) },
			"kill halfway through a merge": func(t *rapid.T) {
				require.NoError(t, s.apply(s.unmerged[arbiter.ScopeID{byte(scope.Draw(t, "scope"))}]))
				kill(t, s)
				s = openAt(t, path, "boot")
			},
			"": func(t *rapid.T) {
				for i, log := range logs {
					want := arbiter.Tail{Whole: true, Entries: log, Floor: floor}
					tail, err := s.read(arbiter.ScopeID{byte(i)})
					require.NoError(t, err)
					require.Equal(t, want, tail)
				}
			},
		})
	})
}

func TestTheJournalIsEmptiedInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := OpenLocks(filepath.Join(t.TempDir(), "locks.db"))
		require.NoError(t, err)
		defer s.Close()
		count := func() (rows int) {
			synctest.Wait()
			s.mu.Lock()
			defer s.mu.Unlock()
			require.NoError(t, s.conn.each(`SELECT count(*) FROM tabonce_journal`, []any{&rows}, nil))
			return rows
		}
		require.Zero(t, count())
		require.NoError(t, s.append([]arbiter.Write{{Append: []arbiter.Entry{{Seq: 1, Data: []byte{1}}}}}))
		require.Equal(t, 1, count())
		time.Sleep(upkeepPeriod)
		assert.Zero(t, count())
		assert.Empty(t, s.unmerged)
	})
}

func TestTokensCountAsReservedOnlyOnceThatIsSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openAt(t, filepath.Join(t.TempDir(), "locks.db"), "boot")
		defer s.Close()
		time.Sleep(2 * reserveAhead)
		require.NoError(t, s.Update(t.Context(), nil, func(time.Time, []arbiter.Tail) []arbiter.Write { return nil }))

		wal := s.wal
		s.wal = nil // so that syncing fails
		require.Error(t, s.upkeep(t.Context()))
		assert.Less(t, s.Reserved(), time.Now().UnixMicro())
		s.wal = wal
		require.NoError(t, s.upkeep(t.Context()))
		assert.Greater(t, s.Reserved(), time.Now().UnixMicro())
	})
}
