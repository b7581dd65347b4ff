package jobs

import (
	"math/rand/v2"
	"time"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// Version 2 adds freshFrom. A record without that is written as version 1, which
// open pages of an older build can read.
const recordVersion = 2

// A job has two entries in the Store, so that a claim never touches the value.
const (
	recordPrefix = "record/"
	valuePrefix  = "value/"
)

// A record is what is known of a job, its value aside. The zero record is that
// of a job that never ran.
type record struct {
	attempt uint64
	// claim counts attempts from a random start. The number alone would not
	// fence, since it starts again when the key is forgotten or the store wiped.
	claim uint64

	stamp   uint64 // the claim that stored the value; zero if there is none
	size    uint64 // of the value
	stored  moment
	expires moment // zero for never

	polled moment // when a poll last finished, well or badly
	began  moment // when the present holder first claimed, or decided to take over

	// freshFrom, unless zero, marks the value stale until this attempt or a later one stores.
	freshFrom uint64
}

// nextAttempt fences off all earlier attempts.
func (rec *record) nextAttempt() {
	if rec.claim == 0 {
		rec.claim = rand.Uint64() >> 1
	}
	rec.attempt++
	rec.claim++
}

// revision is random, and the same for all attempts until one stores a value.
func (rec *record) revision() uint64 {
	if rec.stamp != 0 {
		return rec.stamp
	}
	return rec.claim - rec.attempt
}

// An outcome is what an attempt leaves behind.
type outcome struct {
	value     []byte // nil leaves the stored one
	retention time.Duration
	poll      bool
}

// finish notes the outcome of the latest attempt.
func (rec *record) finish(out outcome) {
	current := rec.attempt >= rec.freshFrom // or else Expire came while it ran
	if out.value != nil {
		rec.stamp, rec.size, rec.stored = rec.claim, uint64(len(out.value)), now()
		if current {
			rec.freshFrom = 0
		}
	}
	if out.value != nil || rec.stamp == 0 {
		rec.retain(out.retention)
	}
	if out.poll && current {
		rec.polled = now()
	}
}

func (rec *record) retain(retention time.Duration) {
	if rec.expires = 0; retention > 0 {
		rec.expires = now() + moment(retention.Milliseconds())
	}
}

// A moment is in Unix milliseconds. Tabs share no clock but the wall's.
type moment = uint64

func now() moment { return moment(time.Now().UnixMilli()) }

func timeOf(m moment) time.Time { return time.UnixMilli(int64(m)) }

// age is negative if the clock was set back since m.
func age(m moment) time.Duration { return timeOf(now()).Sub(timeOf(m)) }

func (rec *record) expired() bool { return rec.expires != 0 && rec.expires <= now() }

func (rec *record) fields(c *codec.Codec, version uint8) {
	for _, field := range [...]*uint64{
		&rec.attempt, &rec.claim, &rec.stamp, &rec.size, &rec.stored, &rec.expires, &rec.polled, &rec.began,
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
