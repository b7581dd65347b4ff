package main

import (
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strconv"

	_ "modernc.org/sqlite"
)

// statuses keeps one line of text for each user, which only the leader may write.
type statuses struct {
	db       *sql.DB
	sessions *sessions
}

func openStatuses(path string, sessions *sessions) (*statuses, error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	_, err = db.Exec(`CREATE TABLE IF NOT EXISTS statuses (user TEXT PRIMARY KEY, text TEXT NOT NULL, token INTEGER NOT NULL)`)
	return &statuses{db, sessions}, err
}

func (s *statuses) put(w http.ResponseWriter, r *http.Request) {
	user, err := s.sessions.user(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	token, err := strconv.ParseInt(r.Header.Get("Fencing-Token"), 10, 64)
	if err != nil {
		http.Error(w, "the Fencing-Token header must be a number", http.StatusBadRequest)
		return
	}
	// #region fence
	// One statement checks and writes, so no other write can come between.
	err = s.db.QueryRowContext(r.Context(), `
		INSERT INTO statuses (user, text, token) VALUES (?, ?, ?)
		ON CONFLICT (user) DO UPDATE SET text = excluded.text, token = excluded.token
		WHERE excluded.token >= statuses.token
		RETURNING token`, user, r.FormValue("text"), token).Scan(&token)
	if errors.Is(err, sql.ErrNoRows) {
		http.Error(w, "a later leader has written since", http.StatusConflict)
		return
	}
	// #endregion
	if err != nil {
		fail(w, err)
	}
}

func (s *statuses) get(w http.ResponseWriter, r *http.Request) {
	user, err := s.sessions.user(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	var text string
	err = s.db.QueryRowContext(r.Context(), `SELECT text FROM statuses WHERE user = ?`, user).Scan(&text)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprint(w, text)
}

func fail(w http.ResponseWriter, err error) {
	log.Print(err)
	http.Error(w, "the database failed", http.StatusInternalServerError)
}
