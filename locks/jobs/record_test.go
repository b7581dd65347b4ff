package jobs

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVersionOneRecordsNeverChange(t *testing.T) {
	rec := record{attempt: 1, claim: 2, storedBy: 3, size: 300, stored: 5, expires: 6, polled: 7, began: 8}
	assert.Equal(t, []byte{1, 1, 2, 3, 0xAC, 0x02, 5, 6, 7, 8}, rec.encode())
}

func FuzzDecodeRecord(f *testing.F) {
	whole := (&record{attempt: 1, claim: 1<<64 - 1, stored: 1 << 41}).encode()
	for _, seed := range [][]byte{{}, {0}, {1}, {2}, whole, whole[:5], append(whole, 0)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rec, err := decodeRecord(data)
		require.Equal(t, len(data) > 0 && data[0] > recordVersion, errors.Is(err, ErrNewerFormat))
		if err != nil || data == nil {
			require.Zero(t, rec)
			return
		}
		again, err := decodeRecord(rec.encode())
		require.NoError(t, err)
		require.Equal(t, rec, again)
		_, err = decodeRecord(data[:len(data)-1])
		require.ErrorIs(t, err, ErrCorrupt, "a record that was cut short")
	})
}
