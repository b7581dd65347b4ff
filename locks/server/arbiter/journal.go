package arbiter

import (
	"time"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// minLogBytes keeps a small scope from being compacted at every step.
const minLogBytes = 4 << 10

// A journal keeps a ledger in step with the scope's log in the store.
type journal struct {
	ledger

	seq         int64 // of the last entry read or written
	snapshotSeq int64 // of the last snapshot
	logBytes    int   // since that snapshot
	stored      time.Time

	// The entry being written.
	now       time.Time
	entry     []byte
	weight    Weight
	lastToken uint64 // before this entry
	unwritten bool   // the store has no log for the scope
}

// forget empties the journal, so that the log is next read whole.
func (j *journal) forget() {
	*j = journal{ledger: ledger{leases: map[leaseKey]*lease{}, silence: j.silence, observer: j.observer}}
}

// catchUp applies what others have written, and readies a new entry.
func (j *journal) catchUp(now time.Time, tail Tail) error {
	if tail.Whole {
		j.forget()
		j.token, j.unwritten = uint64(tail.Floor), len(tail.Entries) == 0
	}
	for i, e := range tail.Entries {
		if err := j.replay(e, tail.Whole && i == 0); err != nil {
			return err
		}
	}
	j.now = time.UnixMicro(now.UnixMicro()) // as a replay will see it
	if tail.Whole {
		// The log need not hold renewals, so every tab gets the benefit of the doubt.
		j.renewAll(j.now)
		j.heard = j.now
		// Nor need it show that a tab died together with an arbiter.
		for _, l := range j.leases {
			l.absent = l.lifeline
		}
	}
	j.entry, j.weight, j.lastToken = nil, Renewal, j.token
	return nil
}

func (j *journal) replay(e Entry, first bool) error {
	c := codec.Reader(e.Data)
	h, err := readHeader(&c)
	if err != nil {
		return err
	}
	j.count(e, h.snapshot != 0)
	if h.snapshot != 0 && !first {
		return nil
	}
	for now := time.UnixMicro(int64(h.micros)); len(c.Bytes) > 0; {
		var f fact
		if f.fields(&c); c.Err != nil {
			return c.Err
		}
		if err := j.apply(&f, now); err != nil {
			return err
		}
	}
	return nil
}

func (j *journal) count(e Entry, snapshot bool) {
	j.seq = e.Seq
	j.logBytes += len(e.Data)
	if snapshot {
		j.snapshotSeq, j.logBytes = e.Seq, 0
	}
}

// record applies a fact, and adds it to the entry.
func (j *journal) record(f fact) {
	if err := j.apply(&f, j.now); err != nil {
		panic(err) // the rules record only what they have checked
	}
	if j.entry == nil {
		j.entry = j.begin(0)
	}
	c := codec.Writer(j.entry)
	f.fields(&c)
	j.entry = c.Bytes
	switch f.kind {
	case heard, ponged:
	case holding:
		j.weight = Grant
	default:
		j.weight = max(j.weight, Change)
	}
}

func (j *journal) begin(snapshot uint8) []byte {
	c := codec.Writer(make([]byte, 0, 96))
	(&header{entryVersion, snapshot, uint64(j.now.UnixMicro())}).fields(&c)
	return c.Bytes
}

// write returns the entry for the store, if there is one. A store that drops
// renewals still gets one each staleness, lest a live scope look idle.
func (j *journal) write(id ScopeID, staleness time.Duration) (w Write, ok bool) {
	if j.entry == nil {
		return w, false
	}
	w = Write{Scope: id, Weight: j.weight}
	if j.token != j.lastToken {
		w.Weight = Grant
	} else if j.now.Sub(j.stored) > staleness {
		w.Weight = max(w.Weight, Change)
	}
	if len(j.leases) == 0 {
		w.Trim, j.seq = j.nextSeq(), 0
		return w, true
	}
	if !j.unwritten {
		w.Append = append(w.Append, j.seal(j.entry, false))
	}
	// Compacting only once the log outgrows the state keeps its cost constant
	// for each entry. One older generation stays, for replicas that lag.
	if j.unwritten || j.logBytes > minLogBytes+2*j.size() {
		w.Weight, w.Trim = max(w.Weight, Change), j.snapshotSeq
		w.Append = append(w.Append, j.seal(j.encodeSnapshot(), true))
	}
	if w.Weight > Renewal {
		j.stored = j.now
	}
	j.entry, j.unwritten = nil, false
	return w, true
}

func (j *journal) encodeSnapshot() []byte {
	c := codec.Writer(j.begin(1))
	for _, f := range j.snapshot() {
		f.fields(&c)
	}
	return c.Bytes
}

func (j *journal) seal(data []byte, snapshot bool) Entry {
	e := Entry{Seq: j.nextSeq(), Data: data}
	j.count(e, snapshot)
	return e
}

// nextSeq is never below a token, so a deleted log's Floor bounds its tokens too.
func (j *journal) nextSeq() int64 { return max(j.seq+1, j.now.UnixMicro(), int64(j.token)) }
