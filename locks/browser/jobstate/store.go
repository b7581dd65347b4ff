//go:build js

package jobstate

import (
	"context"
	"errors"
	"fmt"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/browser/internal/idb"
	"github.com/tabonce/tabonce/locks/jobs"
)

const databaseVersion = 1

// A store is a jobs.Store in IndexedDB, with strict durability. Its methods
// block, so they must not be called from a JavaScript callback.
type store struct {
	db idb.DB
}

// newStore returns the store in the named database, which opens on first use and
// again after the browser has closed it.
func newStore(database string) *store {
	return &store{idb.DB{Name: database, Version: databaseVersion}}
}

// Get implements jobs.Store.
func (s *store) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	found, err := s.db.Get(ctx, keys...)
	if err != nil {
		return nil, classify(err)
	}
	return allBytes(found), nil
}

// Update implements jobs.Store.
func (s *store) Update(ctx context.Context, keys []string, change func([][]byte) ([]jobs.Write, error)) error {
	return classify(s.db.Update(ctx, keys, func(found []safejs.Value) ([]idb.Write, error) {
		writes, err := change(allBytes(found))
		converted := make([]idb.Write, len(writes))
		for i, w := range writes {
			converted[i] = idb.Write{Key: w.Key, Value: safejs.Undefined(), Prefix: w.Prefix}
			if w.Value != nil {
				converted[i].Value = jsx.Bytes(w.Value)
			}
		}
		return converted, err
	}))
}

// Keys implements jobs.Store.
func (s *store) Keys(ctx context.Context, prefix, after string, limit int) ([]string, error) {
	keys, err := s.db.Keys(ctx, prefix, after, limit)
	return keys, classify(err)
}

func allBytes(found []safejs.Value) [][]byte {
	values := make([][]byte, len(found))
	for i, value := range found {
		values[i] = bytesOf(value)
	}
	return values
}

// bytesOf returns an empty slice for a value that is not bytes, so that it counts as
// corrupt and not as missing.
func bytesOf(value safejs.Value) []byte {
	if value.IsUndefined() {
		return nil
	}
	if b, ok := jsx.GoBytes(value); ok {
		return b
	}
	return []byte{}
}

func classify(err error) error {
	var name error
	switch {
	case errors.Is(err, idb.ErrQuota):
		name = jobs.ErrStorageFull
	case errors.Is(err, idb.ErrBlocked):
		name = jobs.ErrStorageBlocked
	case errors.Is(err, idb.ErrSecurity):
		name = jobs.ErrStorageDenied
	case errors.Is(err, idb.ErrNewer):
		name = jobs.ErrNewerFormat
	default:
		return err
	}
	return fmt.Errorf("%w: %w", name, err)
}
