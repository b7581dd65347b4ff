package queue_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabonce/tabonce/locks/internal/queue"
)

type request = *queue.Request[int]

// naive follows the spec's text, with two lists that it scans for everything.
type naive struct{ held, pending []request }

func (n *naive) grantable(r request) bool {
	first := slices.IndexFunc(n.pending, func(p request) bool { return p.Name == r.Name })
	return (first < 0 || n.pending[first] == r) &&
		!slices.ContainsFunc(n.held, func(h request) bool { return h.Name == r.Name && (!h.Shared || !r.Shared) })
}

func (n *naive) process() (granted []request) {
	for _, r := range slices.Clone(n.pending) {
		if n.grantable(r) {
			n.remove(r)
			n.held, granted = append(n.held, r), append(granted, r)
		}
	}
	return granted
}

func (n *naive) remove(r request) {
	same := func(other request) bool { return other == r }
	n.held, n.pending = slices.DeleteFunc(n.held, same), slices.DeleteFunc(n.pending, same)
}

func (n *naive) steal(r request) (displaced []request) {
	for _, h := range slices.Clone(n.held) {
		if h.Name == r.Name {
			n.remove(h)
			displaced = append(displaced, h)
		}
	}
	n.held = append(n.held, r)
	return displaced
}

func owners(requests []request) (ids []int) {
	for _, r := range requests {
		ids = append(ids, r.Owner)
	}
	return ids
}

func TestGrantsAsTheSpecDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var table queue.Table[int]
		var model naive
		var all []request
		fresh := func(t *rapid.T, shared bool) request {
			all = append(all, &queue.Request[int]{Name: rapid.SampledFrom([]string{"a", ""}).Draw(t, "name"), Shared: shared, Owner: len(all)})
			return all[len(all)-1]
		}
		t.Repeat(map[string]func(*rapid.T){
			"enqueue": func(t *rapid.T) {
				for _, shared := range rapid.SliceOfN(rapid.Bool(), 1, 3).Draw(t, "shared") {
					r := fresh(t, shared)
					require.Equal(t, model.grantable(r), table.Grantable(r.Name, r.Shared))
					table.Enqueue(r)
					model.pending = append(model.pending, r)
					model.process()
				}
			},
			"steal": func(t *rapid.T) {
				r := fresh(t, false)
				require.Equal(t, owners(model.steal(r)), owners(table.Steal(r)))
			},
			"release": func(t *rapid.T) { remove(t, &table, &model, model.held) },
			"remove":  func(t *rapid.T) { remove(t, &table, &model, all) },
			"": func(t *rapid.T) {
				held, pending := table.Snapshot()
				require.Equal(t, slices.Sorted(slices.Values(owners(model.held))), owners(held))
				require.Equal(t, owners(model.pending), owners(pending))
				for _, r := range all {
					if r.Held() != slices.Contains(held, r) || r.Waiting() != slices.Contains(pending, r) {
						t.Fatalf("request %d disagrees with the snapshot", r.Owner)
					}
				}
			},
		})
	})
}

func remove(t *rapid.T, table *queue.Table[int], model *naive, from []request) {
	if len(from) == 0 {
		t.Skip("nothing to remove")
	}
	r := from[rapid.IntRange(0, len(from)-1).Draw(t, "index")]
	model.remove(r)
	require.Equal(t, owners(model.process()), owners(table.Remove(r)))
}
