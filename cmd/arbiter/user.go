package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/tabonce/tabonce/locks"
)

const (
	userHeader  = "Tabonce-User"
	userTimeout = 3 * time.Second
)

// signedInUser makes the arbiter's User hook, which sends a tab's credentials to the
// application and gets the user's name back. A header set by a proxy would be
// simpler, but a client could forge it on any route where the proxy does not set it.
func signedInUser(endpoint string) (func(*http.Request) (string, error), error) {
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it must be a URL that starts with http:// or https://")
	}
	// A bare transport follows no redirect and uses no proxy: credentials go to the endpoint alone.
	transport := &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute}
	return func(tab *http.Request) (string, error) {
		user, err := askUser(transport, endpoint, tab)
		if err != nil {
			// ErrUnavailable makes the tab try again, so it keeps its locks while the application restarts.
			return "", fmt.Errorf("%w: -user-url: %w", locks.ErrUnavailable, err)
		}
		return user, nil
	}, nil
}

// askUser returns no name if nobody is signed in, and an error if that is unknown.
func askUser(transport http.RoundTripper, endpoint string, tab *http.Request) (string, error) {
	ctx, cancel := context.WithTimeout(tab.Context(), userTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint, nil)
	if err != nil {
		return "", err
	}
	request.Header = http.Header{
		"Cookie": tab.Header["Cookie"], "Authorization": tab.Header["Authorization"], "X-Forwarded-Host": {tab.Host},
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices:
		return response.Header.Get(userHeader), nil
	case status < http.StatusBadRequest, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "", nil // a redirect leads to a sign-in page
	}
	return "", fmt.Errorf("it answered %s", response.Status)
}
