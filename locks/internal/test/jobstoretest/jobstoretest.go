// Package jobstoretest is the behaviour suite that every jobs.Store passes.
package jobstoretest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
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
		"APrefixCoversExactlyItsKeys":  aPrefixCoversExactlyItsKeys,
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
	require.NoError(t, s.Update(t.Context(), nil, func([][]byte) ([]jobs.Write, error) {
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
	listed, err := other.Keys(t.Context(), "", "", 100)
	require.NoError(t, err)
	assert.ElementsMatch(t, keys, listed)
}

func aPrefixCoversExactlyItsKeys(t *testing.T, open func() jobs.Store) {
	s := open()
	all := []string{"a", "a/", "a/\x00", "a/\uFFFF", "a/\uFFFF\uFFFFx", "a/📦", "a/\U0010FFFFx", "a/\uD7FF", "a/\uE000", "a0", "\uFFFF"}
	list := func(prefix string) (keys []string) {
		for after := ""; ; after = keys[len(keys)-1] {
			page, err := s.Keys(t.Context(), prefix, after, 3)
			require.NoError(t, err)
			require.LessOrEqual(t, len(page), 3)
			if keys = append(keys, page...); len(page) == 0 {
				return keys
			}
		}
	}
	for _, prefix := range append(all, "", "a/\U0010FFFF") {
		require.NoError(t, s.Update(t.Context(), nil, func([][]byte) (writes []jobs.Write, _ error) {
			for _, key := range all {
				writes = append(writes, jobs.Write{Key: key, Value: []byte{}})
			}
			return writes, nil
		}))
		covered := list(prefix)
		require.NoError(t, s.Update(t.Context(), nil, func([][]byte) ([]jobs.Write, error) {
			return []jobs.Write{{Key: prefix, Prefix: true}}, nil
		}))
		others := slices.DeleteFunc(slices.Clone(all), func(key string) bool { return strings.HasPrefix(key, prefix) })
		assert.ElementsMatch(t, others, list(""), "%q", prefix)
		assert.ElementsMatch(t, all, append(covered, others...), "%q", prefix)
	}
}

func updatesAreAtomic(t *testing.T, open func() jobs.Store) {
	var group sync.WaitGroup
	for range 4 {
		s := open()
		for range 5 {
			group.Go(func() {
				assert.NoError(t, s.Update(t.Context(), []string{"a", "b"}, func(old [][]byte) ([]jobs.Write, error) {
					return []jobs.Write{{Key: "a", Value: append(old[1], 1)}, {Key: "b", Value: append(old[0], 1)}}, nil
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
	err := s.Update(t.Context(), nil, func([][]byte) ([]jobs.Write, error) {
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
	err = s.Update(ctx, nil, func([][]byte) ([]jobs.Write, error) { return []jobs.Write{{Key: "k"}}, nil })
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
