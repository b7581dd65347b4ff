package arbiter

// A scope whose clients all have lifelines can grant locks without waiting for the
// disk, if its Store reserves tokens. A power cut may then lose grants, but the store
// gets a new identity, and so the tabs declare their holds and make no request until
// every live tab has done so. The scope first syncs an opSkipSync, by which it knows
// afterwards to drop its old state and to keep out clients that have no lifeline.

// updateSyncMode ends a batch. It sets whether the scope skips syncs, and whether
// this batch needs one all the same.
func (s *scope) updateSyncMode() {
	if s.entry == nil {
		return
	}
	reserved := uint64(s.arbiter.store.Reserved())
	switch skip := reserved > 0 && s.lifelines == len(s.leases); {
	case len(s.leases) == 0:
	case skip && s.unsyncedStore == "":
		s.record(op{kind: opSkipSync, name: s.storeID})
		s.mustSync = true
	case !skip && s.unsyncedStore != "":
		s.record(op{kind: opSkipSync})
		s.mustSync = true
	}
	if granted := s.declared || s.token != s.lastToken; granted && (s.unsyncedStore == "" || s.token > reserved) {
		s.mustSync = true
	}
}

// recoverFromLoss empties a scope that skipped syncs under an earlier identity of the
// store. Its state may be old, and the tabs will declare what they hold.
func (s *scope) recoverFromLoss(floor int64) {
	if s.unsyncedStore == "" || s.unsyncedStore == s.storeID {
		return
	}
	for key := range s.leases {
		s.record(op{kind: opEnd, lease: key})
	}
	s.record(op{kind: opMinToken, token: uint64(floor)})
	s.record(op{kind: opSkipSync})
	s.record(op{kind: opLost})
}

// noteRecovered ends the wait for declarations. It is called for a request or a query, which a
// tab sends only once every live tab of its browser has declared its holds, and when the
// retention ends.
func (s *scope) noteRecovered() {
	if s.grantsLost {
		s.record(op{kind: opRecovered})
	}
}
