package samples_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/demo/internal/samples"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/lockstest"
)

// origin stands in for the page's server, and numbers its answers.
type origin struct{ requests atomic.Int32 }

func (o *origin) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	fmt.Fprint(w, o.requests.Add(1), " ", r.Header.Get("Idempotency-Key"))
	return w.Result(), nil
}

func TestEachJobRunsOnceInTwoTabs(t *testing.T) {
	http.DefaultClient.Transport = &origin{}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		browser, cfg := lockstest.NewMemory(), jobs.Config{Store: &jobs.MemoryStore{}, Bus: &jobs.MemoryBus{}}
		tabs := []*jobs.Runner{jobs.New(browser.Tab(), cfg), jobs.New(browser.Tab(), cfg)}
		for _, tab := range tabs {
			report, err := samples.DailyReport(ctx, tab, "ann")
			require.NoError(t, err)
			assert.Equal(t, "1 report/ann/2000-01-01", string(report))
			rate, err := samples.Rate(ctx, tab)
			require.NoError(t, err)
			assert.Equal(t, "2 ", string(rate))
		}

		shown := make(chan string, 8)
		go func() { _ = samples.WatchOrders(ctx, tabs[1], func(orders []byte) { shown <- string(orders) }) }()
		for _, tab := range tabs {
			go func() { _ = samples.PollOrders(ctx, tab) }()
		}
		synctest.Wait()
		require.NoError(t, samples.PollNow(ctx, tabs[1]))
		synctest.Wait()
		require.Len(t, shown, 2)
		assert.Equal(t, []string{"3 ", "4 "}, []string{<-shown, <-shown})
	})
}
