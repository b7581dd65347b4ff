package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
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

const insertReport = `INSERT INTO demo_reports (room, day) VALUES ($1, $2) RETURNING id`

// faults are the failures that a visitor can inject into a job's next request.
var faults = []string{"report/fail", "cache/fail", "orders/fail", "orders/hang"}

// newAPI returns the handlers that the jobs call, by the name of their tally.
func newAPI(db *database) map[string]http.Handler {
	reports := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { createReport(w, r, db.query) })
	return map[string]http.Handler{
		"cache/fetch": answers(rates), "cache/whole": answers(rates), "cache/background": answers(rates),
		"orders/poll":   answers(orders),
		"document/read": answers(document), "document/write": answers(document),
		"report/none": reports, "report/lock": reports,
		"report/marker": reports, "report/marker-crash": reports,
		"report/all": db.keyedReports, "report/all-crash": db.keyedReports,
	}
}

// A requestInfo is shared between the counted middleware and the handler behind it.
type requestInfo struct {
	room, tab      string // their names
	hang, executed bool
}

type requestInfoKey struct{}

func infoOf(r *http.Request) *requestInfo {
	info, _ := r.Context().Value(requestInfoKey{}).(*requestInfo)
	return info
}

// counted tallies each request, and applies the faults that the visitor chose.
func (d *Demo) counted(name string, next http.Handler) http.Handler {
	job, _, _ := strings.Cut(name, "/")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var info requestInfo
		info.room, _ = url.QueryUnescape(r.Header.Get("Demo-Room"))
		id := r.Header.Get("Demo-Tab")
		if d.sockets.isCut(id) {
			panic(http.ErrAbortHandler)
		}
		room := d.findRoom(w, r, info.room)
		if room == nil {
			return
		}
		var tally *tally
		delay, fail := usualDelay, false
		d.rooms.change(room, func() {
			tally = room.tally(name)
			tally.Requests++
			tally.active++
			tally.Peak = max(tally.Peak, tally.active)
			if t := room.tab(id); t != nil {
				info.tab = t.Name
			}
			if room.Settings.Slow || job == "document" {
				delay = slowDelay
			}
			fail = room.fire(job + "/fail")
			info.hang = !fail && room.fire(job+"/hang")
		})
		// The response is sent only after this has run, so the next holder's request is never counted
		// as overlapping this one.
		defer d.rooms.change(room, func() {
			if tally.active--; info.executed {
				tally.Executions++
			}
		})
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
			return
		}
		if fail {
			http.Error(w, "the server failed, as asked", http.StatusInternalServerError)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestInfoKey{}, &info)))
	})
}

// answer sends the result of work that was really done. The counted middleware
// stores the count afterwards, since a report's open transaction would block that write.
func answer(w http.ResponseWriter, r *http.Request, result string) {
	info := infoOf(r)
	info.executed = true
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encode(map[string]any{"text": result, "by": info.tab, "hang": info.hang}))
}

func answers(work func() string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(w, r, work()) })
}

func createReport(w http.ResponseWriter, r *http.Request, query query) {
	var order struct{ Day string }
	_ = json.NewDecoder(io.LimitReader(r.Body, maxMessage)).Decode(&order)
	if _, err := time.Parse(time.DateOnly, order.Day); err != nil {
		http.Error(w, `the body must be such as {"day": "2030-12-31"}`, http.StatusBadRequest)
		return
	}
	var id int64
	if err := query(r.Context(), insertReport, infoOf(r).room, order.Day).Scan(&id); err != nil {
		http.Error(w, "the report could not be stored", http.StatusInternalServerError)
		return
	}
	answer(w, r, fmt.Sprintf("Report %d, for %s", id, order.Day))
}

func rates() string { return fmt.Sprintf("1 EUR = %.4f USD", 1.05+rand.Float64()/10) }

// orders pretends that a shop gets one every three seconds.
func orders() string {
	goods := []string{"tea", "bread", "olives", "figs", "rice", "honey", "lemons"}
	n := int(time.Now().Unix() / 3 % 10_000)
	return fmt.Sprintf("Order %04d: %d × %s", n, 1+n%4, goods[n%len(goods)])
}

func document() string { return "done" }
