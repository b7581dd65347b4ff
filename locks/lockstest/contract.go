package lockstest

import (
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
)

func invalidRequestsNameTheReason(f *fixture) {
	for reason, ask := range map[string]locks.Ask{
		`start with "-"`:        {Name: "-" + f.name},
		"UTF-8":                 {Name: f.name + "\xff"},
		"steal and ifAvailable": {Name: f.name, Options: locks.Options{Steal: true, IfAvailable: true}},
		"exclusive mode":        {Name: f.name, Options: locks.Options{Steal: true, Mode: locks.Shared}},
		"Mode(7)":               {Name: f.name, Options: locks.Options{Mode: 7}},
	} {
		err := f.a.Request(f.ctx, ask.Name, ask.Options, f.mustNotRun)
		require.ErrorIs(f, err, locks.ErrInvalid)
		require.ErrorContains(f, err, reason)
	}
	require.ErrorIs(f, f.a.Request(f.ctx, f.name, exclusive, nil), locks.ErrInvalid)
	f.expect("|")
}

func namesInAnyScriptStayDistinct(f *fixture) {
	var names []string
	for _, part := range []string{
		"", " ", " -", "\x00", "\n", "\ufeff", "\ufffd", "a", "A", "\u00e9", "e\u0301",
		"отчёт", "日報", "تقرير", "रिपोर्ट", "🔒", `"'<&%\`, strings.Repeat("長", 1000),
	} {
		name := part + f.name
		names = append(names, name)
		assert.Equal(f, name, f.requestName(name, f.a, ifFree).awaitGrant().lock.Name)
		require.ErrorIs(f, f.b.Request(f.ctx, name, ifFree, f.mustNotRun), locks.ErrBusy, "%q", name)
	}
	assert.ElementsMatch(f, names, namesIn(f.query(f.c).Held))

	f.requestName("", f.a, exclusive).awaitGrant()
	require.ErrorIs(f, f.b.Request(f.ctx, "", ifFree, f.mustNotRun), locks.ErrBusy)
}

func namesIn(infos []locks.Info) (names []string) {
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return names
}

func queryNamesEachRequestsClient(f *fixture) {
	f.request(f.a, exclusive).awaitGrant()
	f.request(f.b, shared)
	f.request(f.a, exclusive)
	seen := f.query(f.c)
	require.Len(f, seen.Held, 1)
	require.Len(f, seen.Pending, 2)

	a, b := seen.Held[0].ClientID, seen.Pending[0].ClientID
	assert.NotEmpty(f, a)
	assert.NotEmpty(f, b)
	if f.a.Kind() != locks.Native && f.a.Backend() != f.b.Backend() {
		assert.NotEqual(f, a, b)
	}
	assert.Equal(f, locks.Snapshot{
		Held:    []locks.Info{{Name: f.name, ClientID: a}},
		Pending: []locks.Info{{Name: f.name, Mode: locks.Shared, ClientID: b}, {Name: f.name, ClientID: a}},
	}, f.query(f.a))
}

// The JavaScript API relies on this, since it makes requests without waiting for earlier ones.
func requestsAreQueuedInTheOrderMade(f *fixture) {
	const requests = 30
	granted := make(chan int, requests)
	tickets := make([]locks.Ticket, requests)
	for i := range tickets {
		tickets[i] = f.a.Backend().Enqueue(locks.Ask{Name: f.name + strconv.Itoa(i%3)}, func(e locks.Event) {
			if e.Type == locks.Granted {
				granted <- i
			}
		})
		defer tickets[i].Release()
	}
	seen := f.query(f.a)
	assert.Len(f, seen.Held, 3)
	assert.Len(f, seen.Pending, requests-3)
	for i, ticket := range tickets {
		require.Equal(f, i, await(f, granted, "a grant"))
		ticket.Release()
	}
}

func releaseIsAnsweredOnce(f *fixture) {
	enqueue := func(opts locks.Options) (locks.Ticket, chan locks.EventType) {
		events := make(chan locks.EventType, 8)
		return f.a.Backend().Enqueue(locks.Ask{Name: f.name, Options: opts}, func(e locks.Event) { events <- e.Type }), events
	}
	holder, holderEvents := enqueue(exclusive)
	waiter, waiterEvents := enqueue(exclusive)
	refused, refusedEvents := enqueue(ifFree)
	require.Equal(f, locks.Granted, await(f, holderEvents, "a grant"))
	require.Equal(f, locks.Ended, await(f, refusedEvents, "a refusal"))

	all := []chan locks.EventType{refusedEvents, waiterEvents, holderEvents}
	for i, ticket := range []locks.Ticket{refused, waiter, holder} {
		ticket.Release()
		ticket.Release()
		require.Equal(f, locks.Released, await(f, all[i], "a release"))
		ticket.Release()
	}
	f.expect("|")
	for _, events := range all {
		assert.Empty(f, events)
	}
}
