// Package tickets is the table in which a back end keeps its unfinished requests.
package tickets

import (
	"maps"
	"slices"
)

// A Table holds requests by id. Ids grow in the order of the requests.
type Table[T any] map[uint64]T

// InOrder returns the requests, oldest first. The table may change while they are used.
func (t Table[T]) InOrder() []T {
	all := make([]T, 0, len(t))
	for _, id := range slices.Sorted(maps.Keys(t)) {
		all = append(all, t[id])
	}
	return all
}
