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

// A Bus carries messages between tabs, each tab's in order. Jobs outlast the loss
// of any message, but a service must be told of it.
type Bus interface {
	// Publish sends message to the subscribers of other tabs, and perhaps to
	// this tab's too. It does not block.
	Publish(message []byte)
	// Subscribe calls receive, which neither blocks nor changes the message. A nil
	// message marks the start or the end of a time in which messages are lost.
	Subscribe(receive func(message []byte)) (stop func())
}
