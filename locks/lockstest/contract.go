package lockstest

import (
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
)

func invalidRequestsNameTheReason(s *scene) {
	for reason, ask := range map[string]locks.Ask{
		`start with "-"`:        {Name: "-" + s.name},
		"UTF-8":                 {Name: s.name + "\xff"},
		"steal and ifAvailable": {Name: s.name, Options: locks.Options{Steal: true, IfAvailable: true}},
		"exclusive mode":        {Name: s.name, Options: locks.Options{Steal: true, Mode: locks.Shared}},
		"Mode(7)":               {Name: s.name, Options: locks.Options{Mode: 7}},
	} {
		err := s.a.Request(s.ctx, ask.Name, ask.Options, s.forbidden)
		require.ErrorIs(s, err, locks.ErrInvalid)
		require.ErrorContains(s, err, reason)
	}
	require.ErrorIs(s, s.a.Request(s.ctx, s.name, exclusive, nil), locks.ErrInvalid)
	s.expect("|")
}

func namesInAnyScriptStayDistinct(s *scene) {
	var names []string
	for _, part := range []string{
		"", " ", " -", "\x00", "\n", "\ufeff", "\ufffd", "a", "A", "\u00e9", "e\u0301",
		"отчёт", "日報", "تقرير", "रिपोर्ट", "🔒", `"'<&%\`, strings.Repeat("長", 1000),
	} {
		name := part + s.name
		names = append(names, name)
		assert.Equal(s, name, s.askFor(name, s.a, ifFree).holds().lock.Name)
		require.ErrorIs(s, s.b.Request(s.ctx, name, ifFree, s.forbidden), locks.ErrBusy, "%q", name)
	}
	assert.ElementsMatch(s, names, namesIn(s.query(s.c).Held))

	s.askFor("", s.a, exclusive).holds()
	require.ErrorIs(s, s.b.Request(s.ctx, "", ifFree, s.forbidden), locks.ErrBusy)
}

func namesIn(infos []locks.Info) (names []string) {
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return names
}

func queryNamesEachRequestsClient(s *scene) {
	s.ask(s.a, exclusive).holds()
	s.ask(s.b, shared)
	s.ask(s.a, exclusive)
	seen := s.query(s.c)
	require.Len(s, seen.Held, 1)
	require.Len(s, seen.Pending, 2)

	a, b := seen.Held[0].ClientID, seen.Pending[0].ClientID
	assert.NotEmpty(s, a)
	assert.NotEmpty(s, b)
	if s.a.Kind() != locks.Native && s.a.Backend() != s.b.Backend() {
		assert.NotEqual(s, a, b)
	}
	assert.Equal(s, locks.Snapshot{
		Held:    []locks.Info{{Name: s.name, ClientID: a}},
		Pending: []locks.Info{{Name: s.name, Mode: locks.Shared, ClientID: b}, {Name: s.name, ClientID: a}},
	}, s.query(s.a))
}

// The JavaScript API rests on this: it calls the back end without waiting.
func callsKeepTheirOrder(s *scene) {
	const requests = 30
	granted := make(chan int, requests)
	tickets := make([]locks.Ticket, requests)
	for i := range tickets {
		tickets[i] = s.a.Backend().Enqueue(locks.Ask{Name: s.name + strconv.Itoa(i%3)}, func(e locks.Event) {
			if e.Type == locks.Granted {
				granted <- i
			}
		})
		defer tickets[i].Release()
	}
	seen := s.query(s.a)
	assert.Len(s, seen.Held, 3)
	assert.Len(s, seen.Pending, requests-3)
	for i, ticket := range tickets {
		require.Equal(s, i, await(s, granted, "a grant"))
		ticket.Release()
	}
}

func releaseIsAnsweredOnce(s *scene) {
	enqueue := func(opts locks.Options) (locks.Ticket, chan locks.EventType) {
		events := make(chan locks.EventType, 8)
		return s.a.Backend().Enqueue(locks.Ask{Name: s.name, Options: opts}, func(e locks.Event) { events <- e.Type }), events
	}
	holder, holderEvents := enqueue(exclusive)
	waiter, waiterEvents := enqueue(exclusive)
	refused, refusedEvents := enqueue(ifFree)
	require.Equal(s, locks.Granted, await(s, holderEvents, "a grant"))
	require.Equal(s, locks.Ended, await(s, refusedEvents, "a refusal"))

	all := []chan locks.EventType{refusedEvents, waiterEvents, holderEvents}
	for i, ticket := range []locks.Ticket{refused, waiter, holder} {
		ticket.Release()
		ticket.Release()
		require.Equal(s, locks.Released, await(s, all[i], "a release"))
		ticket.Release()
	}
	s.expect("|")
	for _, events := range all {
		assert.Empty(s, events)
	}
}
