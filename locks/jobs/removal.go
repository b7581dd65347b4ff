package jobs

import (
	"hash/fnv"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// Deleting a record stops the job that has claimed it, but not a job that is still waiting
// to. So Clear and Forget also add to a list of removals in the Store. Each transaction
// that could store a value checks that list for a removal that is newer than the
// operation.

const (
	removalsKey     = "removals"
	removalsVersion = 1
	// removalsKept is how many Clears, and how many Forgets, the list holds.
	removalsKept = 256
)

// A removal is one Clear or Forget. It has only a hash of the prefix or key, which
// may name a user who has signed out.
type removal struct {
	number uint64 // grows, even if the clock is set back
	at     unixMilli
	target
}

// A target is the length and hash of a removed prefix or key. Length zero covers every
// key.
type target struct {
	size, hash uint64
	forget     uint8 // 1 for a key, 0 for a prefix
}

func targetOf(text string, forget uint8) target {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return target{uint64(len(text)), hash.Sum64(), forget}
}

func (t target) covers(key string) bool {
	size := uint64(len(key))
	return t.size == 0 || (size == t.size || size > t.size && t.forget == 0) && targetOf(key[:t.size], t.forget) == t
}

func (r *removal) fields(c *codec.Codec) {
	for _, field := range [...]*uint64{&r.number, &r.at, &r.size, &r.hash} {
		c.Uint(field)
	}
	c.Byte(&r.forget)
}

// eachRemoval goes from the newest to the oldest, until visit returns false or the data is corrupt.
func eachRemoval(data []byte, visit func(removal) bool) error {
	if len(data) == 0 {
		return nil
	}
	if data[0] > removalsVersion {
		return ErrNewerFormat
	}
	var r removal
	for c := codec.Reader(data[1:]); ; {
		if r.fields(&c); c.Err != nil || !visit(r) {
			return nil
		}
	}
}

// withRemoval adds a removal to the stored list. When the list is full, its oldest removal
// is widened to cover every key. So an operation that is older than the list is stopped,
// since its key may have been removed.
func withRemoval(data []byte, own *ownRemoval) (_ []byte, number uint64, _ error) {
	t := own.target
	added := removal{now(), now(), t}
	older, count := codec.Writer(nil), 1
	err := eachRemoval(data, func(r removal) bool {
		added.number = max(added.number, r.number+1)
		if r.forget == t.forget {
			// Drop an older removal of the same target, unless it was stored after this one was
			// called: it must still stop the operations that this tab has called meanwhile.
			if r.target == t && r.at <= own.began || count > removalsKept {
				return true
			}
			if count++; count > removalsKept {
				r.target = targetOf("", t.forget)
			}
		}
		r.fields(&older)
		return true
	})
	c := codec.Writer([]byte{removalsVersion})
	added.fields(&c)
	return append(c.Bytes, older.Bytes...), added.number, err
}
