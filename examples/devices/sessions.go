package main

import (
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
)

var errSignedOut = errors.New("not signed in")

// sessions stands in for an application's own sign-in.
type sessions struct{ users sync.Map }

func (s *sessions) user(r *http.Request) (string, error) {
	if cookie, err := r.Cookie("session"); err == nil {
		if user, ok := s.users.Load(cookie.Value); ok {
			return user.(string), nil
		}
	}
	return "", errSignedOut
}

func (s *sessions) signIn(w http.ResponseWriter, r *http.Request) {
	user := r.FormValue("user")
	if user == "" {
		http.Error(w, "the user's name is missing", http.StatusBadRequest)
		return
	}
	id := rand.Text()
	s.users.Store(id, user)
	http.SetCookie(w, &http.Cookie{Name: "session", Value: id, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (s *sessions) signOut(w http.ResponseWriter, r *http.Request) {
	if cookie, err := r.Cookie("session"); err == nil {
		s.users.Delete(cookie.Value)
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
