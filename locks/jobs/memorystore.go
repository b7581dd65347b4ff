package jobs

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A MemoryStore is a Store for tests. The zero value is empty and ready.
type MemoryStore struct {
	mu     sync.Mutex
	values map[string][]byte
}

// Get implements Store.
func (s *MemoryStore) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.get(keys), nil
}

func (s *MemoryStore) get(keys []string) [][]byte {
	values := make([][]byte, len(keys))
	for i, key := range keys {
		values[i] = bytes.Clone(s.values[key])
	}
	return values
}

// Update implements Store.
func (s *MemoryStore) Update(ctx context.Context, keys []string, change func([][]byte) ([]Write, error)) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	writes, err := change(s.get(keys))
	if err != nil {
		return err
	}
	if s.values == nil {
		s.values = map[string][]byte{}
	}
	for _, w := range writes {
		switch {
		case w.Prefix:
			maps.DeleteFunc(s.values, func(key string, _ []byte) bool { return strings.HasPrefix(key, w.Key) })
		case w.Value == nil:
			delete(s.values, w.Key)
		default:
			s.values[w.Key] = bytes.Clone(w.Value)
		}
	}
	return nil
}

// Keys implements Store.
func (s *MemoryStore) Keys(ctx context.Context, prefix, after string, limit int) ([]string, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(s.values)), func(key string) bool {
		return key <= after || !strings.HasPrefix(key, prefix)
	})
	return keys[:min(limit, len(keys))], nil
}
