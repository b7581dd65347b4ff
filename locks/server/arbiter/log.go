package arbiter

import (
	"time"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// minLogBytes keeps a small scope from being compacted at every step.
const minLogBytes = 4 << 10

// A scopeLog keeps a state in step with the scope's log in the store: it replays
// the entries that it reads, and collects new ops into an entry to write.
type scopeLog struct {
	state

	seq         int64 // of the last entry read or written
	snapshotSeq int64 // of the last snapshot
	logBytes    int   // since that snapshot
	stored      time.Time

	// The entry being written.
	now       time.Time
	entry     []byte
	changed   bool   // it does more than renew leases
	lastToken uint64 // before this entry
	declared  bool   // it has an opHold
	isNew     bool   // the store has no log for the scope
}

// forget empties the state, so that the log is next read whole.
func (sl *scopeLog) forget() {
	*sl = scopeLog{leases: map[leaseKey]*lease{}, silence: sl.silence, observer: sl.observer}
}

// catchUp replays the entries read from the store, and starts a new entry.
func (sl *scopeLog) catchUp(now time.Time, tail Tail) error {
	if tail.Whole {
		sl.forget()
		if sl.isNew = len(tail.Entries) == 0; sl.isNew {
			sl.token = uint64(tail.Floor)
		}
	}
	for i, e := range tail.Entries {
		if err := sl.replay(e, tail.Whole && i == 0); err != nil {
			return err
		}
	}
	sl.now = time.UnixMicro(now.UnixMicro()) // rounded as it is stored, so that a replay gives the same tokens
	if tail.Whole {
		// The store may have dropped renewals, so every timed lease starts afresh.
		sl.renewAll(sl.now)
		sl.heard = sl.now
		// A tab may have died while no arbiter was running to log that. So tabs with
		// lifelines count as absent, and get checked, until they are heard.
		for _, l := range sl.leases {
			l.absent = l.lifeline
		}
	}
	sl.entry, sl.changed, sl.declared, sl.lastToken = nil, false, false, sl.token
	return nil
}

func (sl *scopeLog) replay(e Entry, first bool) error {
	c := codec.Reader(e.Data)
	h, err := readHeader(&c)
	if err != nil {
		return err
	}
	sl.advance(e, h.snapshot != 0)
	if h.snapshot != 0 && !first {
		return nil
	}
	for now := time.UnixMicro(int64(h.micros)); len(c.Bytes) > 0; {
		var o op
		if o.fields(&c); c.Err != nil {
			return c.Err
		}
		if err := sl.apply(&o, now); err != nil {
			return err
		}
	}
	return nil
}

func (sl *scopeLog) advance(e Entry, snapshot bool) {
	sl.seq = e.Seq
	sl.logBytes += len(e.Data)
	if snapshot {
		sl.snapshotSeq, sl.logBytes = e.Seq, 0
	}
}

// record applies an op, and adds it to the new entry.
func (sl *scopeLog) record(o op) {
	if err := sl.apply(&o, sl.now); err != nil {
		panic(err) // callers check an op before they record it
	}
	if sl.entry == nil {
		sl.entry = sl.newEntry(0)
	}
	c := codec.Writer(sl.entry)
	o.fields(&c)
	sl.entry = c.Bytes
	sl.changed = sl.changed || o.kind != opHeard && o.kind != opPong
	sl.declared = sl.declared || o.kind == opHold
}

func (sl *scopeLog) newEntry(snapshot uint8) []byte {
	c := codec.Writer(make([]byte, 0, 96))
	(&header{entryVersion, snapshot, uint64(sl.now.UnixMicro())}).fields(&c)
	return c.Bytes
}

// write returns the new entry for the store, if there is one. Renewals may be dropped,
// but one is stored in each period of staleness, so that a live scope is not deleted as idle.
func (sl *scopeLog) write(id ScopeID, staleness time.Duration) (w Write, ok bool) {
	if sl.entry == nil {
		return w, false
	}
	w = Write{Scope: id, Droppable: !sl.changed && sl.now.Sub(sl.stored) <= staleness}
	if len(sl.leases) == 0 && !sl.grantsLost {
		w.Trim, sl.seq = sl.nextSeq(), 0
		return w, true
	}
	if !sl.isNew {
		w.Append = append(w.Append, sl.nextEntry(sl.entry, false))
	}
	// Compacting only once the log outgrows the state keeps its cost constant for
	// each entry. Entries since the previous snapshot stay, for replicas that lag.
	if sl.isNew || sl.logBytes > minLogBytes+2*sl.size() {
		w.Droppable, w.Trim = false, sl.snapshotSeq
		w.Append = append(w.Append, sl.nextEntry(sl.encodeSnapshot(), true))
	}
	if !w.Droppable {
		sl.stored = sl.now
	}
	sl.entry, sl.isNew = nil, false
	return w, true
}

func (sl *scopeLog) encodeSnapshot() []byte {
	c := codec.Writer(sl.newEntry(1))
	for _, o := range sl.snapshot() {
		o.fields(&c)
	}
	return c.Bytes
}

func (sl *scopeLog) nextEntry(data []byte, snapshot bool) Entry {
	e := Entry{Seq: sl.nextSeq(), Data: data}
	sl.advance(e, snapshot)
	return e
}

// nextSeq is never below a token, so that the store's Floor is above the tokens of
// every deleted log.
func (sl *scopeLog) nextSeq() int64 { return max(sl.seq+1, sl.now.UnixMicro(), int64(sl.token)) }
