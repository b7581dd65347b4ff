package idempotency_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/tabonce/tabonce/locks/server/idempotency"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

func ExampleAtomic() {
	store, cleanUp := openStore()
	defer cleanUp()
	mux := http.NewServeMux()

	// #region atomic
	createReport := func(w http.ResponseWriter, r *http.Request, tx sqlite.Tx) {
		var id int
		if err := tx.QueryRowContext(r.Context(), `INSERT INTO reports DEFAULT VALUES RETURNING id`).Scan(&id); err != nil {
			http.Error(w, "try again", http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, "report ", id)
	}
	mux.Handle("POST /reports", idempotency.Atomic(store, signedInUser, createReport, idempotency.Options{}))
	// #endregion

	post(mux, "/reports")
	post(mux, "/reports")
	// Output:
	// 200 report 1
	// 200 report 1 (replayed)
}

func ExampleNewExternal() {
	store, cleanUp := openStore()
	defer cleanUp()
	mux := http.NewServeMux()
	attempts := 0
	sendMail := func(context.Context) (connected bool) {
		attempts++
		return attempts > 1
	}

	// #region external
	guard := idempotency.NewExternal(store, signedInUser, idempotency.Options{})
	mux.Handle("POST /mail", guard.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if connected := sendMail(r.Context()); !connected {
			idempotency.NothingHappened(r)
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, "attempt ", attempts)
	})))
	// #endregion

	post(mux, "/mail")
	post(mux, "/mail")
	post(mux, "/mail")
	// Output:
	// 502 attempt 1
	// 200 attempt 2
	// 200 attempt 2 (replayed)
}

func signedInUser(*http.Request) (string, error) { return "user-1", nil }

func openStore() (store *sqlite.Records, cleanUp func()) {
	dir, err := os.MkdirTemp("", "records")
	if err == nil {
		store, err = sqlite.OpenRecords(filepath.Join(dir, "app.db"))
	}
	if err == nil {
		_, err = store.DB().ExecContext(context.Background(), `CREATE TABLE reports (id INTEGER PRIMARY KEY)`)
	}
	if err != nil {
		log.Panic(err)
	}
	return store, func() { _, _ = store.Close(), os.RemoveAll(dir) }
}

func post(h http.Handler, path string) {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(context.Background(), http.MethodPost, path, nil)
	r.Header.Set("Idempotency-Key", "2030-01-31")
	h.ServeHTTP(w, r)
	note := ""
	if w.Header().Get("Idempotent-Replayed") != "" {
		note = " (replayed)"
	}
	fmt.Printf("%d %s%s\n", w.Code, w.Body, note)
}
