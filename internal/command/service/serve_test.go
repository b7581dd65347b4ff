package service

import (
	"bytes"
	"context"
	"log"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPanicReachesTheLogAtTheDefaultLevel(t *testing.T) {
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)

	ctx, stop := context.WithCancel(t.Context())
	listener, err := Listen(ctx, "http", "0")
	require.NoError(t, err)
	go func() {
		defer stop()
		_, err := http.Get("http://" + listener.Addr().String()) //nolint:bodyclose,noctx // there is no response
		assert.Error(t, err)
	}()
	require.NoError(t, Serve(ctx, Endpoint{Listener: listener, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("broken") })}))
	log.SetOutput(t.Output()) // also waits for the writer's lock
	assert.Contains(t, logged.String(), "broken")
}

func TestAListenURLAloneIsRefused(t *testing.T) {
	_, err := openStore(t.Context(), Settings{Data: t.TempDir(), PostgresListen: "postgres://127.0.0.1/db"})
	assert.ErrorContains(t, err, "needs -postgres")
}
