package local

// A Browser is what the tabs of one profile and origin share: lifelines and their
// roster, as in remote.Browser, and the log. No method may block, or call back
// before it returns.
type Browser interface {
	OpenLifeline(id string)
	CloseLifeline()
	Probe(id string, done func(gone bool))
	Register(place string, done func(roster map[string]string, err error))
	Unregister(id string)

	// IsWorker reports whether this tab is a worker, which cannot be watched.
	IsWorker() bool
	// Watch calls done at once when a page's lifeline closes, and otherwise after a
	// few seconds. It waits while the page is blocked or frozen.
	Watch(id string, done func())
	// Sync writes to the log and reads its tail, in one transaction.
	Sync(w Write, done func(Tail, error))
	// Send has another tab call Client.Receive. The message may be lost.
	Send(id string, message []byte)
	// EvictCachedPages is for when a probe gets no answer. Firefox keeps the lifeline
	// of a worker whose page is in the back/forward cache.
	EvictCachedPages()
}

// A Write extends the log. It is ignored if the log is of another generation.
type Write struct {
	Generation string
	// Cursor is the key of the last entry that the tab has read.
	Cursor int
	// Snapshot, if set, replaces the entries up to and including Cursor.
	Snapshot []byte
	// Entry, if set, is added.
	Entry []byte
}

// A Tail is what follows a Write's cursor, or all of a log of another generation.
type Tail struct {
	// Generation is new each time that the log is deleted.
	Generation string
	Entries    [][]byte
	// Cursor is the key of the last of the Entries.
	Cursor int
}
