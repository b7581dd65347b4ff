package jobs

import "context"

// A Store is a table of bytes that all tabs share. It gives nil for a key only
// if it knows that the key is missing. Keys are valid UTF-8.
type Store interface {
	// Get returns the values of keys as of one moment. The caller may keep them.
	Get(ctx context.Context, keys ...string) ([][]byte, error)
	// Update reads keys and makes the writes that change returns, in order, atomically
	// and durably. It calls change at most once, and returns its error as it is.
	// change does not block.
	Update(ctx context.Context, keys []string, change func(old [][]byte) ([]Write, error)) error
	// Keys lists the first limit keys that start with prefix and come after the key
	// after, which is empty or has the prefix too. Any fixed order will do.
	Keys(ctx context.Context, prefix, after string, limit int) ([]string, error)
}

// A Write stores Value under Key, or deletes the key if Value is nil.
type Write struct {
	Key   string
	Value []byte
	// Prefix deletes every key that starts with Key.
	Prefix bool
}

// transact is Store.Update, with the store's own failures marked as such.
func transact(ctx context.Context, store Store, keys []string, change func([][]byte) ([]Write, error)) error {
	var refusal error
	err := store.Update(ctx, keys, func(old [][]byte) (writes []Write, _ error) {
		writes, refusal = change(old)
		return writes, refusal
	})
	if err != nil && refusal == nil {
		return storageError(ctx, err)
	}
	return refusal
}

func storageError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return wrap(ErrStorage, err)
}
