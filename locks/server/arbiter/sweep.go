package arbiter

import (
	"context"
	"time"
)

// sweepBatch is how many idle scopes are looked up at a time.
const sweepBatch = 256

// sweep deletes the scopes that have been silent for the retention.
func (a *Arbiter) sweep(ctx context.Context) {
	period := min(a.cfg.staleness(), time.Hour)
	timer := time.NewTimer(period)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		a.counter.forgetDisconnected(a.cfg.Retention)
		before := time.Now().Add(-a.cfg.Retention - a.cfg.staleness()).UnixMicro()
		idle, err := a.store.Idle(ctx, before, sweepBatch)
		if err != nil && ctx.Err() == nil {
			a.cfg.Logger.Error("arbiter: cannot list idle scopes", "error", err)
		}
		for _, id := range idle {
			a.inbox.put(task{scope: id, run: func(s *scope) { s.deleteIfIdle(before) }})
		}
		if len(idle) == sweepBatch {
			timer.Reset(min(period, time.Second))
		} else {
			timer.Reset(period)
		}
	}
}

func (s *scope) deleteIfIdle(before int64) {
	if s.seq < before && len(s.conns) == 0 {
		s.noteRecovered()
		for key := range s.leases {
			s.arbiter.expiries.Add(1)
			s.record(op{kind: opEnd, lease: key})
		}
	}
}
