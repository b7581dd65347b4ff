package jobs

import (
	"math/rand/v2"
	"strconv"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

const queueVersion = 1

// In the Store, an outbox has one key for its queue, and one for each item.
const (
	queuePrefix = "queue/"
	itemPrefix  = "item/"
	// No outbox's name contains itemSeparator, so clearing a prefix removes all of an
	// outbox's items or none.
	itemSeparator = "\x00"
	// undeliverableSuffix names the outbox to which another's undeliverable items move.
	undeliverableSuffix = "/undeliverable"
)

// A queue says which items an outbox has. An empty one is not stored.
type queue struct {
	id          [2]uint64 // random; keeps idempotency keys unique when an emptied queue starts again from zero
	first, next uint64
	attempt     uint64 // of the first item
}

func (q *queue) fields(c *codec.Codec) {
	for _, field := range [...]*uint64{&q.id[0], &q.id[1], &q.first, &q.next, &q.attempt} {
		c.Uint(field)
	}
}

func decodeQueue(data []byte) (q queue, _ error) {
	switch {
	case data == nil:
		return queue{id: [2]uint64{rand.Uint64(), rand.Uint64()}}, nil
	case len(data) == 0 || data[0] == 0:
		return q, ErrCorrupt
	case data[0] > queueVersion:
		return q, ErrNewerFormat
	}
	c := codec.Reader(data[1:])
	if q.fields(&c); c.Err != nil || q.first > q.next {
		return q, ErrCorrupt
	}
	return q, nil
}

func (q *queue) write(name string) Write {
	w := Write{Key: queuePrefix + name}
	if q.first < q.next {
		c := codec.Writer([]byte{queueVersion})
		q.fields(&c)
		w.Value = c.Bytes
	}
	return w
}

// push adds an item to q, and returns the write that stores it.
func (q *queue) push(name string, item []byte) Write {
	q.next++
	return Write{Key: itemKey(name, q.next-1), Value: item}
}

// idempotencyKey is that of the first item.
func (q *queue) idempotencyKey() string {
	return strconv.FormatUint(q.id[0], 36) + "-" + strconv.FormatUint(q.id[1], 36) + "-" + strconv.FormatUint(q.first, 10)
}

func itemKey(name string, number uint64) string {
	return itemPrefix + name + itemSeparator + strconv.FormatUint(number, 10)
}
