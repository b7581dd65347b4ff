package jobs

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// An expired record counts as missing, but stays on disk if its key is never used again. A
// sweep deletes such records. It reads one page of records, and goes on to the next only
// if it deleted some, so its cost does not grow with the records that stay.
const (
	sweepPage = 64
	// Each run adds at most one record, so this sweeps twice as fast as records are added.
	sweepAfterRuns = sweepPage / 2
	sweepAfterTime = time.Hour

	// sweepKey holds a version and the last key that any tab has looked at.
	sweepKey     = "sweep"
	sweepVersion = "\x01"
)

type sweeper struct {
	runs, last atomic.Uint64
	busy       atomic.Bool
}

// sweepSoon counts a run of a job, and starts a sweep in the background if one is due. Errors
// are ignored, since the next sweep covers the same records.
func (r *Runner) sweepSoon(retention time.Duration) {
	s := &r.sweeper
	if retention == 0 || s.runs.Add(1) < sweepAfterRuns && remaining(s.last.Load(), sweepAfterTime) > 0 || s.busy.Swap(true) {
		return
	}
	s.runs.Store(0)
	s.last.Store(now())
	go func() {
		defer s.busy.Store(false)
		for r.sweep(context.Background()) {
		}
	}()
}

// sweep takes the next page, and reports whether to go on.
func (r *Runner) sweep(ctx context.Context) bool {
	found, err := r.store.Get(ctx, sweepKey)
	if err != nil {
		return false
	}
	after, ok := strings.CutPrefix(string(found[0]), sweepVersion)
	if !ok || !strings.HasPrefix(after, recordPrefix) {
		after = ""
	}
	page, err := r.store.Keys(ctx, recordPrefix, after, sweepPage)
	if err != nil {
		return false
	}
	expired, records, err := r.expiredAmong(ctx, page)
	full := len(page) == sweepPage
	if err != nil || len(expired) == 0 && !full && after == "" {
		return false
	}
	last := sweepKey // a placeholder, unless the page is full
	if full {
		last = page[sweepPage-1]
	}
	err = r.store.Update(ctx, append(expired, last), func(old [][]byte) ([]Write, error) {
		writes := []Write{{Key: sweepKey}}
		if full && old[len(expired)] != nil { // do not store the name of a key that was cleared meanwhile
			writes[0].Value = []byte(sweepVersion + last)
		}
		for i, key := range expired {
			if string(old[i]) == records[i] {
				writes = append(writes, Write{Key: key}, Write{Key: valuePrefix + key[len(recordPrefix):]})
			}
		}
		return writes, nil
	})
	return err == nil && (len(expired) > 0 && full || !full && after != "")
}

// expiredAmong leaves out a record whose lock is held, since its job may yet commit.
func (r *Runner) expiredAmong(ctx context.Context, keys []string) (expired, records []string, err error) {
	found, err := r.store.Get(ctx, keys...)
	var holders *locks.Snapshot
	for i, data := range found {
		if rec, _ := decodeRecord(data); !rec.expired() {
			continue
		}
		if holders == nil {
			snapshot, err := r.locks.Query(ctx)
			if err != nil {
				return nil, nil, err
			}
			holders = &snapshot
		}
		if !slices.ContainsFunc(holders.Held, func(lock locks.Info) bool { return lock.Name == keys[i][len(recordPrefix):] }) {
			expired, records = append(expired, keys[i]), append(records, string(data))
		}
	}
	return expired, records, err
}
