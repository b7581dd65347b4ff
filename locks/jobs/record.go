package jobs

import (
	"math/rand/v2"
	"time"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// Version 2 adds freshFrom. A record without that is written as version 1, which
// open pages of an older build can read.
const recordVersion = 2

// The record and the value have separate keys, so that a claim need not read or write a
// large value.
const (
	recordPrefix = "record/"
	valuePrefix  = "value/"
)

// A record is what is known of a job, its value aside. The zero record is that
// of a job that never ran.
type record struct {
	attempt uint64
	// claim identifies the latest attempt. It counts from a random start, because attempt
	// starts again from 1 when the key is forgotten or the store wiped.
	claim uint64

	storedBy uint64 // the claim that stored the value; zero if there is none
	size     uint64 // of the value
	stored   unixMilli
	expires  unixMilli // zero for never

	polled unixMilli // when a poll last finished, well or badly
	began  unixMilli // when the present holder first claimed, or decided to take over

	// freshFrom, unless zero, marks the value stale until this attempt or a later one stores.
	freshFrom uint64
}

// nextAttempt changes the claim, so that no earlier attempt can commit.
func (rec *record) nextAttempt() {
	if rec.claim == 0 {
		rec.claim = rand.Uint64() >> 1
	}
	rec.attempt++
	rec.claim++
}

// revision is the part of Refresh's idempotency key that changes with each stored value.
// Before the first value it is the claim's random start, so all attempts agree on it.
func (rec *record) revision() uint64 {
	if rec.storedBy != 0 {
		return rec.storedBy
	}
	return rec.claim - rec.attempt
}

// An outcome is what an attempt stores.
type outcome struct {
	value     []byte // nil leaves the stored one
	retention time.Duration
	poll      bool
}

// finish notes the outcome of the latest attempt.
func (rec *record) finish(out outcome) {
	current := rec.attempt >= rec.freshFrom // false if Expire was called while the attempt ran
	if out.value != nil {
		rec.storedBy, rec.size, rec.stored = rec.claim, uint64(len(out.value)), now()
		if current {
			rec.freshFrom = 0
		}
	}
	if out.value != nil || rec.storedBy == 0 {
		rec.retain(out.retention)
	}
	if out.poll && current {
		rec.polled = now()
	}
}

func (rec *record) retain(retention time.Duration) {
	if rec.expires = 0; retention > 0 {
		rec.expires = now() + unixMilli(retention.Milliseconds())
	}
}

// A unixMilli is a time on the wall clock, the only clock that tabs share.
type unixMilli = uint64

func now() unixMilli { return unixMilli(time.Now().UnixMilli()) }

func timeOf(m unixMilli) time.Time { return time.UnixMilli(int64(m)) }

// age is negative if the clock was set back since m.
func age(m unixMilli) time.Duration { return timeOf(now()).Sub(timeOf(m)) }

func (rec *record) expired() bool { return rec.expires != 0 && rec.expires <= now() }

func (rec *record) fields(c *codec.Codec, version uint8) {
	for _, field := range [...]*uint64{
		&rec.attempt, &rec.claim, &rec.storedBy, &rec.size, &rec.stored, &rec.expires, &rec.polled, &rec.began,
	} {
		c.Uint(field)
	}
	if version >= 2 {
		c.Uint(&rec.freshFrom)
	}
}

func (rec *record) encode() []byte {
	version := uint8(recordVersion)
	if rec.freshFrom == 0 {
		version = 1
	}
	c := codec.Writer(append(make([]byte, 0, 64), version))
	rec.fields(&c, version)
	return c.Bytes
}

func decodeRecord(data []byte) (record, error) {
	switch {
	case data == nil:
		return record{}, nil
	case len(data) == 0 || data[0] == 0:
		return record{}, ErrCorrupt
	case data[0] > recordVersion:
		return record{}, ErrNewerFormat
	}
	var rec record
	c := codec.Reader(data[1:])
	if rec.fields(&c, data[0]); c.Err != nil || len(c.Bytes) > 0 {
		return record{}, ErrCorrupt
	}
	return rec, nil
}
