package jobs_test

import (
	"context"
	"encoding/binary"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/jobs"
)

func TestATakeoverIsNotPutOffBySettingTheClockBack(t *testing.T) {
	onMemory(t, func(b *browser) {
		b.steal(24 * time.Hour) // a stuck holder, whose claim is dated an hour ahead
		rec := binary.AppendUvarint([]byte{1, 1, 1, 0, 0, 0, 0, 0}, uint64(time.Now().Add(time.Hour).UnixMilli()))
		require.NoError(b, b.store.Update(b.Context(), []string{"record/" + key}, func([][]byte) ([]jobs.Write, error) {
			return []jobs.Write{{Key: "record/" + key, Value: rec}}, nil
		}))
		c := b.start(func(ctx context.Context) (jobs.Result, error) {
			return b.tab("b").Once(ctx, key, jobs.OnceOptions{TakeoverAfter: time.Minute}, gives("v"))
		})
		synctest.Sleep(3 * time.Minute)
		assert.Equal(b, "v", c.value())
	})
}
