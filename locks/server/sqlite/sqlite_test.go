package sqlite

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBothStoresFlushTheDrivesCache(t *testing.T) {
	locks, err := OpenLocks(filepath.Join(t.TempDir(), "locks.db"))
	require.NoError(t, err)
	defer locks.Close()
	records, err := OpenRecords(filepath.Join(t.TempDir(), "records.db"))
	require.NoError(t, err)
	defer records.Close()

	const pragma = `PRAGMA fullfsync`
	for store, row := range map[string]*sql.Row{
		"locks": locks.conn.pinned.QueryRowContext(t.Context(), pragma), "records": records.db.QueryRowContext(t.Context(), pragma),
	} {
		var on bool
		require.NoError(t, row.Scan(&on))
		assert.True(t, on, store)
	}
}
