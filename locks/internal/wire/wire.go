package wire

// The versions of the protocol. The arbiter speaks both.
const (
	// Timed is for clients whose leases run out: hosts, and locks across devices.
	Timed = 1
	// WithLifelines adds what a tab needs to keep its locks for as long as it lives.
	WithLifelines = 2
)

// LifelineBytes is the length of a lifeline's id.
const LifelineBytes = 16

// CloseGoodbye is a WebSocket close code that means the same as Goodbye.
const CloseGoodbye = 4000

// MaxID is the most bytes in a client id or a scope id.
const MaxID = 128

// Type tells messages apart. Each lists the fields of Message that it carries.
type Type uint8

// From a tab.
const (
	Hello      Type = 1 // Version, Flags, Scope, Secret, Epoch, ClientID, IDs; in version 2 also Token, and as Name the tab's former lifeline
	Request    Type = 2 // ID, Flags, Name, ClientID
	Release    Type = 3 // ID, Flags
	Query      Type = 4 // ID
	Renew      Type = 5
	Goodbye    Type = 6
	Declare    Type = 7 // ID, Flags, Name, ClientID
	Gone       Type = 8 // Name, of a lifeline
	OtherStore Type = 9
)

// From the arbiter.
const (
	Refused  Type = 64 // Code, Reason
	Welcome  Type = 65 // Secret, Terms, IDs
	Heard    Type = 66 // Frames
	Granted  Type = 67 // ID, Token
	Ended    Type = 68 // ID, Code, Reason
	Released Type = 69 // ID
	Snapshot Type = 70 // ID, Entries
	Beat     Type = 71
	Members  Type = 73 // Store, Entries
	Check    Type = 74 // Flags, Name of a lifeline
)

// Flags are the yes-or-no fields of a message.
type Flags uint8

// Shared, IfAvailable and Steal belong to a Request, Shared and Held to an
// Entry, and AcrossDevices to a Hello. Held on a Release says that the tab
// believes that it holds the lock, and in Members that the lease has requests.
// Asleep on a Check says that a browser still answers pings for that tab.
const (
	Shared Flags = 1 << iota
	IfAvailable
	Steal
	Held
	AcrossDevices
	Asleep
)

// Has reports whether all of the given flags are set.
func (f Flags) Has(flags Flags) bool { return f&flags == flags }

// If returns f if set is true, and otherwise no flags.
func (f Flags) If(set bool) Flags {
	if set {
		return f
	}
	return 0
}

// Code says why a request ended or a connection was refused.
type Code uint8

// The codes of Ended and Refused.
const (
	Busy Code = iota + 1
	Stolen
	Invalid
	Limit
	Forbidden
	Unsupported
)

// A Message is any of the protocol's messages; Type says which fields count.
type Message struct {
	Type  Type
	Flags Flags
	Code  Code

	ID     uint64 // of a request or query, chosen by the tab
	Token  uint64
	Frames uint64 // how many of this connection's frames have renewed the lease

	Name, ClientID, Reason string
	Entries                []Entry

	Version uint64
	Scope   string
	Secret  string   // of the lease: the lifeline's id, or else empty in a first Hello
	Store   string   // the identity of a store
	Epoch   uint64   // grows with each connection that a tab makes
	IDs     []uint64 // ascending: the requests that a resuming tab still wants, or that the arbiter has
	Terms   Terms
}

// Terms are the arbiter's settings that a tab must know.
type Terms struct {
	LeaseMillis, NameBytes, Requests uint64
}

// An Entry is one request in a Snapshot, or one lifeline in Members.
type Entry struct {
	Flags          Flags
	Name, ClientID string
}
