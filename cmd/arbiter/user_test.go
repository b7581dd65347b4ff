package main

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
)

func TestOnlyTheApplicationsSuccessNamesAUser(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/whoami", r.URL.Path, "a redirect was followed")
		assert.Empty(t, r.Header.Get(userHeader), "a tab's own claim was passed on")
		status, err := strconv.Atoi(strings.TrimPrefix(r.Header.Get("Cookie"), "status="))
		assert.NoError(t, err)
		w.Header().Set(userHeader, "利用者")
		w.Header().Set("Location", "/sign-in")
		w.WriteHeader(status)
	}))
	defer app.Close()
	hook, err := signedInUser(app.URL + "/whoami")
	require.NoError(t, err)
	user := func(status int) (string, error) {
		tab := httptest.NewRequest(http.MethodGet, "/tabonce/ws", nil)
		tab.Header = http.Header{"Cookie": {"status=" + strconv.Itoa(status)}, userHeader: {"claimed"}}
		return hook(tab)
	}

	for status, want := range map[int]string{200: "利用者", 204: "利用者", 302: "", 401: "", 403: ""} {
		name, err := user(status)
		require.NoError(t, err)
		assert.Equal(t, want, name, status)
	}
	for _, status := range []int{404, 429, 503} {
		_, err = user(status)
		require.ErrorIs(t, err, locks.ErrUnavailable, status)
	}
	app.Close()
	_, err = user(200)
	assert.ErrorIs(t, err, locks.ErrUnavailable)
}
