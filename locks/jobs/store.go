package jobs

import "context"

// A Store is a table of bytes that all tabs share. It gives nil for a key only
// if it knows that the key is missing. Keys are valid UTF-8.
type Store interface {
	// Get returns the values of keys as of one moment. The caller may keep them.
	Get(ctx context.Context, keys ...string) ([][]byte, error)
	// Update reads key and makes the writes that change returns, atomically and
	// durably. It calls change at most once, and returns its error as it is.
	// change does not block.
	Update(ctx context.Context, key string, change func(old []byte) ([]Write, error)) error
	// Keys lists every key.
	Keys(ctx context.Context) ([]string, error)
}

// A Write stores Value under Key, or deletes the key if Value is nil.
type Write struct {
	Key   string
	Value []byte
}

// A Bus carries events between tabs. It may drop messages: no decision rests on one.
type Bus interface {
	// Publish sends message to the subscribers of other tabs, and perhaps to
	// this tab's too. It does not block.
	Publish(message []byte)
	// Subscribe calls receive, which neither blocks nor changes the message.
	Subscribe(receive func(message []byte)) (stop func())
}
