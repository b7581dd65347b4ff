package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tabonce/tabonce/locks/server/idempotency"
)

// An exchange is a request and its response. Status is zero if the handler never gave one.
type exchange struct {
	Key, URL, Type, Body string
	External             bool

	Status int
	Header http.Header
	Answer string
}

func writeRecords[Tx any](store idempotency.Store[Tx]) []exchange {
	const multipart = "--cut\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.txt\"\r\n\r\ntext\r\n--cut--\r\n"
	exchanges := []exchange{
		{Key: "json", URL: "/reports", Type: "application/json", Body: `{"day":"2030-01-31"}`, Status: 201},
		{Key: "query", URL: "/reports?draft=1&to=a%20b", Status: 200},
		{Key: "form", URL: "/reports", Type: "application/x-www-form-urlencoded", Body: "day=Monday&a=1", Status: 200},
		{Key: "upload", URL: "/reports", Type: "multipart/form-data; boundary=cut", Body: multipart, Status: 200},
		{Key: "報告", URL: "/reports/%E5%A0%B1%E5%91%8A%20one", Status: 200},
		{Key: "escaped slash", URL: "/reports/a%2Fb", Status: 200},
		{Key: "sent", URL: "/mail", Body: "hello", External: true, Status: 202},
		{Key: "failed", URL: "/mail", Body: "hello", External: true, Status: 502},
		{Key: "interrupted", URL: "/mail", Body: "hello", External: true},
	}
	user := func(*http.Request) (string, error) { return "first", nil }
	opts := idempotency.Options{Retention: century}
	for i := range exchanges {
		e := &exchanges[i]
		answer := func(w http.ResponseWriter, _ *http.Request) {
			if e.Status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header()["Link"] = []string{"one", "two"}
			w.WriteHeader(e.Status)
			fmt.Fprint(w, "the answer to ", e.Key)
		}
		h := idempotency.Atomic(store, user, func(w http.ResponseWriter, r *http.Request, _ Tx) { answer(w, r) }, opts)
		if e.External {
			h = idempotency.NewExternal(store, user, opts).Wrap(http.HandlerFunc(answer))
		}
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, e.URL, strings.NewReader(e.Body))
		r.Header.Set("Idempotency-Key", e.Key)
		r.Header.Set("Content-Type", e.Type)
		func() {
			defer func() { _ = recover() }()
			h.ServeHTTP(w, r)
		}()
		e.Header, e.Answer = w.Header(), w.Body.String()
	}
	return exchanges
}
