package jobs

import (
	"time"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

const recordVersion = 1

// A job has two entries in the Store, so that a claim never touches the value.
const (
	recordPrefix = "record/"
	valuePrefix  = "value/"
)

// A record is what is known of a job, its value aside. The zero record is that
// of a job that never ran.
type record struct {
	attempt uint64
	// claim is drawn at random for each attempt. The number alone would not
	// fence, since it starts again when the key is forgotten or the store wiped.
	claim uint64

	stamp   uint64 // the claim that stored the value; zero if there is none
	size    uint64 // of the value
	stored  moment
	expires moment // zero for never

	polled moment // when a poll last finished, well or badly
	began  moment // when the present holder first claimed, or decided to take over
}

// A moment is in Unix milliseconds. Tabs share no clock but the wall's.
type moment = uint64

func now() moment { return moment(time.Now().UnixMilli()) }

func timeOf(m moment) time.Time { return time.UnixMilli(int64(m)) }

// age is negative if the clock was set back since m.
func age(m moment) time.Duration { return timeOf(now()).Sub(timeOf(m)) }

func (rec *record) expired() bool { return rec.expires != 0 && rec.expires <= now() }

func (rec *record) fields(c *codec.Codec) {
	for _, field := range [...]*uint64{
		&rec.attempt, &rec.claim, &rec.stamp, &rec.size, &rec.stored, &rec.expires, &rec.polled, &rec.began,
	} {
		c.Uint(field)
	}
}

func (rec *record) encode() []byte {
	c := codec.Writer(append(make([]byte, 0, 64), recordVersion))
	rec.fields(&c)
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
	if rec.fields(&c); c.Err != nil || len(c.Bytes) > 0 {
		return record{}, ErrCorrupt
	}
	return rec, nil
}
