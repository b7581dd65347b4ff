package jobs

// A Bus carries messages between tabs, each tab's in order. Jobs tolerate lost messages,
// but services must be told when messages may have been lost.
type Bus interface {
	// Publish sends message to the subscribers of other tabs, and perhaps to
	// this tab's too. It does not block.
	Publish(message []byte)
	// Subscribe calls receive, which neither blocks nor changes the message. A nil
	// message marks the start or the end of a time in which messages are lost.
	Subscribe(receive func(message []byte)) (stop func())
}

// A joiningBus is a Bus on which each message is costly, as jobstate's is.
type joiningBus interface {
	// PublishJoinable is like Publish, but may delay message briefly and append later ones to it.
	PublishJoinable(message []byte)
}
