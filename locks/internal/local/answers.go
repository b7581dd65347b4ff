package local

import (
	"slices"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/queue"
)

// A pendingAnswer is a "busy" or a snapshot. It waits until the tabs in it are known to be
// alive, since a dead tab's requests stay in the log until someone checks.
type pendingAnswer struct {
	ticket   *ticket
	snapshot locks.Snapshot
	tabs     []string
}

func (s *session) answerBusy(t *ticket) {
	first, last := s.state.table.Ends(t.ask.Name)
	s.deliverWhenChecked(pendingAnswer{ticket: t, tabs: []string{first.Owner.tab, last.Owner.tab}})
}

func (s *session) answerQuery(t *ticket) {
	held, pending := s.state.table.Snapshot()
	a := pendingAnswer{ticket: t, snapshot: locks.Snapshot{Held: describe(held), Pending: describe(pending)}}
	for tab := range s.state.requests {
		a.tabs = append(a.tabs, tab)
	}
	s.deliverWhenChecked(a)
}

func describe(list []*queue.Request[*request]) (infos []locks.Info) {
	for _, queued := range list {
		r := queued.Owner
		infos = append(infos, locks.Info{Name: r.name, Mode: r.flags.Options().Mode, ClientID: r.clientID})
	}
	return infos
}

func (s *session) deliverWhenChecked(a pendingAnswer) {
	a.ticket.logged = false
	for _, tab := range a.tabs {
		s.monitor(tab, true)
	}
	if !s.deliver(a) {
		s.answers = append(s.answers, a)
	}
}

func (s *session) deliverAnswers() { s.answers = slices.DeleteFunc(s.answers, s.deliver) }

func (s *session) deliver(a pendingAnswer) (delivered bool) {
	for _, tab := range a.tabs {
		if p := s.peers[tab]; p != nil && time.Since(p.checkBegan) < checkTimeout {
			return false
		}
	}
	switch t := a.ticket; {
	case t.phase != waiting:
	case t.answer == nil:
		t.end(locks.ErrBusy)
	default:
		t.finish()
		s.mu.Later(func() { t.answer(a.snapshot, nil) })
	}
	return true
}
