package remote

// A Browser is what the tabs of one profile and origin share. A tab's lifeline is
// something that it keeps open, and that the browser closes when the tab dies. The
// roster lists the lifelines, each with the place that its tab is on: a scope in
// one of the arbiter's stores.
//
// No method may block, or call back before it returns. Changes to the roster and
// readings of it take effect in the order of the calls.
type Browser interface {
	// OpenLifeline gives this tab a lifeline. It must be open, and listed with no
	// place, by the time that the Transport reports a connection as opened.
	OpenLifeline(id string)
	// CloseLifeline closes it for good.
	CloseLifeline()
	// Probe finds out whether another tab's lifeline is gone. A live tab gets a
	// call of Client.Probed, and one that is blocked or frozen delays the answer.
	Probe(id string, done func(gone bool))

	// Register lists this tab's lifeline at a place, and then reads the roster.
	Register(place string, done func(roster map[string]string, err error))
	// Roster reads the place of each lifeline, by its id.
	Roster(done func(roster map[string]string, err error))
	// Unregister takes a lifeline that is gone off the roster.
	Unregister(id string)

	// ChangeScope gives the profile a new scope. Tabs call Client.Reconnect when
	// they notice, which is at once in this tab, and in others by their next probe.
	ChangeScope()
	// WakeOthers has the other tabs call Client.Wake. It need not reach them.
	WakeOthers()
}
