package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// How long the API takes, so that there is something to watch.
const (
	usualDelay = 400 * time.Millisecond
	slowDelay  = 2 * time.Second
)

// A caller is what counted knows of a request.
type caller struct {
	room, tab string // the tab's name
	tally     *tally
}

type callerKey struct{}

func callerOf(r *http.Request) caller {
	c, _ := r.Context().Value(callerKey{}).(caller)
	return c
}

// counted tallies each request, and applies the faults that the visitor chose.
func (d *Demo) counted(tally string, next http.Handler) http.Handler {
	job, _, _ := strings.Cut(tally, "/")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var c caller
		c.room, _ = url.QueryUnescape(r.Header.Get("Demo-Room"))
		id := r.Header.Get("Demo-Tab")
		if c.room == "" || len(c.room) > maxName {
			http.Error(w, fmt.Sprintf("the header Demo-Room must name a room, in at most %d bytes", maxName), http.StatusBadRequest)
			return
		}
		if d.lines.isCut(id) {
			panic(http.ErrAbortHandler)
		}
		delay, fail := usualDelay, false
		d.with(c.room, func(room *room) {
			c.tally = room.tally(tally)
			c.tally.Requests++
			c.tally.active++
			c.tally.Peak = max(c.tally.Peak, c.tally.active)
			if t := room.tab(id); t != nil {
				c.tab = t.Name
				c.tally.ByTab[t.Name]++
			}
			if room.Dials.Slow || job == "document" {
				delay = slowDelay
			}
			fail = room.Failing[job]
			delete(room.Failing, job)
		})
		// The answer is sent when this returns, so the next holder cannot overlap it.
		defer d.with(c.room, func(*room) { c.tally.active-- })
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
			return
		}
		if fail {
			http.Error(w, "the server failed, as asked", http.StatusInternalServerError)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, c)))
	})
}

// executed counts work that was really done, and answers with its result.
func (d *Demo) executed(w http.ResponseWriter, r *http.Request, result string) {
	c := callerOf(r)
	d.with(c.room, func(*room) { c.tally.Executions++ })
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encode(map[string]string{"text": result, "by": c.tab}))
}

func (d *Demo) executes(work func() string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { d.executed(w, r, work()) })
}

func rates() string { return fmt.Sprintf("1 EUR = %.4f USD", 1.05+rand.Float64()/10) }

// orders pretends that a shop gets one every three seconds.
func orders() string {
	goods := []string{"tea", "bread", "olives", "figs", "rice", "honey", "lemons"}
	n := int(time.Now().Unix() / 3 % 10_000)
	return fmt.Sprintf("Order %04d: %d × %s", n, 1+n%4, goods[n%len(goods)])
}

func document() string { return "done" }
