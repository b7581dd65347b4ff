package main

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
	user := func(status int) string {
		tab := httptest.NewRequest(http.MethodGet, "/tabonce/ws", nil)
		tab.Header = http.Header{"Cookie": {"status=" + strconv.Itoa(status)}, userHeader: {"claimed"}}
		name, err := hook(tab)
		require.NoError(t, err)
		return name
	}

	for status, want := range map[int]string{200: "利用者", 204: "利用者", 302: "", 401: "", 403: ""} {
		assert.Equal(t, want, user(status), status)
	}
	for _, status := range []int{404, 429, 503} {
		assert.PanicsWithValue(t, http.ErrAbortHandler, func() { user(status) }, status)
	}
	app.Close()
	assert.PanicsWithValue(t, http.ErrAbortHandler, func() { user(200) })
}
