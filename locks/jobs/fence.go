package jobs

import (
	"context"
	"errors"
	"hash/fnv"
	"sync"
	"time"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// Deleting a record stops the job that has claimed it, but not one that has yet to.
// So Clear and Forget also note a removal in the Store, and a call looks for
// removals that are newer than itself in each transaction that could store.

const (
	removalsKey     = "removals"
	removalsVersion = 1
	// removalsKept is how many of each kind are remembered exactly.
	removalsKept = 256
)

// A removal is one Clear or Forget. It has only a hash of the prefix or key, which
// may name a user who has signed out.
type removal struct {
	number uint64 // grows, even if the clock is set back
	at     moment
	target
}

// A target of size zero covers every key.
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

// withRemoval adds a removal to the stored ones. The oldest that is kept is made to
// cover every key, so a call that has missed too many is stopped and not let through.
func withRemoval(data []byte, t target) ([]byte, error) {
	added := removal{now(), now(), t}
	older, count := codec.Writer(nil), 1
	err := eachRemoval(data, func(r removal) bool {
		added.number = max(added.number, r.number+1)
		if r.forget == t.forget {
			if r.target == t || count > removalsKept {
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
	return append(c.Bytes, older.Bytes...), err
}

var errRemoved = wrap(ErrSuperseded, errors.New("its key was cleared or forgotten"))

// A fence keeps one call from storing once its key has been removed.
type fence struct {
	key   string
	began moment
	// outlastsForget is for Poll and Drain, which only Clear ends.
	outlastsForget bool

	mu     sync.Mutex
	passed uint64 // the newest removal that check has let by; zero before the first check
}

type startKey struct{}

// WithStart dates the calls that are made with ctx back to start, so that a Clear
// or Forget since then supersedes them. It is for a caller that had to hold them back.
func WithStart(ctx context.Context, start time.Time) context.Context {
	return context.WithValue(ctx, startKey{}, moment(start.UnixMilli()))
}

func newFence(ctx context.Context, key string) *fence {
	began, ok := ctx.Value(startKey{}).(moment)
	if !ok {
		began = now()
	}
	return &fence{key: key, began: began}
}

// check takes the stored removals, and fails if one since the call began covers its
// key. The first check can go only by the clock. The later ones go by number.
func (f *fence) check(removals []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	newest, removed := max(f.passed, 1), false
	err := eachRemoval(removals, func(r removal) bool {
		newest = max(newest, r.number)
		since := r.number > f.passed
		if f.passed == 0 {
			since = f.began < r.at && r.at <= now()
		}
		removed = since && (r.forget == 0 || !f.outlastsForget) && r.covers(f.key)
		return !removed && (since || r.at > now())
	})
	if removed {
		return errRemoved
	}
	if err == nil {
		f.passed = newest
	}
	return err
}

// guard returns a context that ends soon after f's key is removed, so that a wait or
// a job does not go on in vain. A short call never listens.
func (r *Runner) guard(ctx context.Context, f *fence) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(askLeaderAfter, func() {
		removed, unsubscribe := r.broadcaster.listen(topic{kind: hintRemoved})
		defer unsubscribe()
		for r.page.until(ctx, PageSuspended, false) {
			if found, err := r.store.Get(ctx, removalsKey); err == nil && errors.Is(f.check(found[0]), errRemoved) {
				cancel(errRemoved)
			}
			r.awaitChange(ctx, removed, r.recheck())
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}
