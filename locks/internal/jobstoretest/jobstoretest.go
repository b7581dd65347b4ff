// Package jobstoretest is the behaviour suite that every jobs.Store passes.
package jobstoretest

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/jobs"
)

// Run tests stores. Each call of fresh makes an empty table, and each call of
// what it returns opens that table as another tab would.
func Run(t *testing.T, fresh func() (open func() jobs.Store)) {
	for name, test := range map[string]func(*testing.T, func() jobs.Store){
		"MissingIsNotEmpty":            missingIsNotEmpty,
		"KeysAndValuesSurviveExactly":  keysAndValuesSurviveExactly,
		"UpdatesAreAtomic":             updatesAreAtomic,
		"AFailedChangeWritesNothing":   aFailedChangeWritesNothing,
		"ACancelledCallIsAnError":      aCancelledCallIsAnError,
		"CallersShareNoBytesWithStore": callersShareNoBytesWithStore,
	} {
		t.Run(name, func(t *testing.T) { test(t, fresh()) })
	}
}

// Put stores one value, or deletes the key if that is nil.
func Put(t *testing.T, s jobs.Store, key string, value []byte) {
	t.Helper()
	require.NoError(t, s.Update(t.Context(), key, func([]byte) ([]jobs.Write, error) {
		return []jobs.Write{{Key: key, Value: value}}, nil
	}))
}

// Get reads one value.
func Get(t *testing.T, s jobs.Store, key string) []byte {
	t.Helper()
	values, err := s.Get(t.Context(), key)
	require.NoError(t, err)
	return values[0]
}

func missingIsNotEmpty(t *testing.T, open func() jobs.Store) {
	s := open()
	Put(t, s, "empty", []byte{})
	Put(t, s, "deleted", []byte("x"))
	Put(t, s, "deleted", nil)
	values, err := s.Get(t.Context(), "never", "empty", "deleted")
	require.NoError(t, err)
	assert.Equal(t, [][]byte{nil, {}, nil}, values)
}

func keysAndValuesSurviveExactly(t *testing.T, open func() jobs.Store) {
	s, keys := open(), []string{"a", "\uFEFFa", "a\x00", "日報", "📦"}
	value := func(key string) []byte { return bytes.Repeat([]byte(key+"\xff"), 100_000) }
	for _, key := range keys {
		Put(t, s, key, value(key))
	}
	other := open()
	for _, key := range keys {
		assert.Zero(t, bytes.Compare(value(key), Get(t, other, key)), key)
	}
	listed, err := other.Keys(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, keys, listed)
}

func updatesAreAtomic(t *testing.T, open func() jobs.Store) {
	var group sync.WaitGroup
	for range 4 {
		s := open()
		for range 5 {
			group.Go(func() {
				assert.NoError(t, s.Update(t.Context(), "a", func(old []byte) ([]jobs.Write, error) {
					old = append(old, 1)
					return []jobs.Write{{Key: "a", Value: old}, {Key: "b", Value: old}}, nil
				}))
				if both, err := s.Get(t.Context(), "a", "b"); assert.NoError(t, err) {
					assert.Equal(t, both[0], both[1])
				}
			})
		}
	}
	group.Wait()
	assert.Len(t, Get(t, open(), "a"), 20)
}

func aFailedChangeWritesNothing(t *testing.T, open func() jobs.Store) {
	s, refusal := open(), errors.New("no")
	err := s.Update(t.Context(), "k", func([]byte) ([]jobs.Write, error) {
		return []jobs.Write{{Key: "k", Value: []byte("v")}}, refusal
	})
	assert.Same(t, refusal, err)
	assert.Nil(t, Get(t, s, "k"))
}

func aCancelledCallIsAnError(t *testing.T, open func() jobs.Store) {
	s := open()
	Put(t, s, "k", []byte("v"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Get(ctx, "k")
	assert.ErrorIs(t, err, context.Canceled)
	err = s.Update(ctx, "k", func([]byte) ([]jobs.Write, error) { return []jobs.Write{{Key: "k"}}, nil })
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []byte("v"), Get(t, s, "k"))
}

func callersShareNoBytesWithStore(t *testing.T, open func() jobs.Store) {
	s, value := open(), []byte("v")
	Put(t, s, "k", value)
	value[0] = 'x'
	Get(t, s, "k")[0] = 'y'
	assert.Equal(t, []byte("v"), Get(t, s, "k"))
}
