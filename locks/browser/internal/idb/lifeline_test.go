//go:build js

package idb_test

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/browser/internal/idb"
)

func openLifeline(t *testing.T) *idb.KeepOpen {
	t.Helper()
	lifeline := idb.NewLifeline(t.Name(), func() {}, func() { t.Error("the lifeline was lost") })
	t.Cleanup(lifeline.Close)
	opened := make(chan error, 1)
	lifeline.WhenOpen(func(err error) { opened <- err })
	require.NoError(t, <-opened)
	return lifeline
}

func isGone(name string) bool {
	gone := make(chan bool, 1)
	idb.Probe(name, func(g bool) { gone <- g })
	return <-gone
}

func TestALifelineIsNeverTakenForGoneAmidProbesAndDeletions(t *testing.T) {
	openLifeline(t)
	var wg sync.WaitGroup
	for seed := range uint64(4) {
		dice := rand.New(rand.NewPCG(seed, 0))
		wg.Go(func() {
			for range 25 {
				time.Sleep(time.Duration(dice.IntN(3)) * time.Millisecond)
				assert.False(t, isGone(t.Name()))
				if dice.IntN(2) == 0 {
					jsx.Must(jsx.Global("indexedDB").Call("deleteDatabase", t.Name()))
				}
			}
		})
	}
	wg.Wait()
}

func TestEveryProbeFindsAClosedLifelineGone(t *testing.T) {
	openLifeline(t).Close()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { assert.True(t, isGone(t.Name())) })
	}
	wg.Wait()
}
