//go:build js

package browser

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
	"github.com/tabonce/tabonce/locks/browser/internal/idb"
	"github.com/tabonce/tabonce/locks/remote"
)

const (
	scopeDatabase = "tabonce.scope"
	scopeKey      = "id"
	scopeBytes    = 16
)

// A scope is the secret by which the arbiter knows the tabs of one browser
// profile and origin. It lives in IndexedDB, which spans what native locks span.
type scope struct{ db idb.DB }

// newScope calls moved, which must not block, when the id may have changed.
func newScope(moved func()) *scope {
	return &scope{idb.DB{Name: scopeDatabase, Version: 1, OnClose: moved}}
}

// id reads the id, or makes it. Its errors are for remote.Listener.Closed.
func (s *scope) id(ctx context.Context) (string, error) {
	for tries := 1; ; tries++ {
		id, err := s.load(ctx)
		if err == nil {
			return id, nil
		}
		err = fmt.Errorf("this browser's id could not be read: %w", err)
		switch {
		case ctx.Err() != nil, errors.Is(err, idb.ErrBlocked):
			return "", err
		case errors.Is(err, idb.ErrSecurity), errors.Is(err, idb.ErrNewer), tries == 4:
			return "", remote.Permanent(err)
		}
		time.Sleep(100 * time.Millisecond) // IndexedDB fails for a moment while site data is being cleared
	}
}

func (s *scope) load(ctx context.Context) (id string, err error) {
	// Reading alone waits for no other tab's reads, even if that tab is frozen.
	stored, err := s.db.Get(ctx, scopeKey)
	if err != nil {
		return "", err
	}
	if id = jsx.GoString(stored[0]); len(id) == 2*scopeBytes {
		return id, nil
	}
	// First tabs race, so the check and the write share a transaction.
	err = s.db.Update(ctx, []string{scopeKey}, func(stored []safejs.Value) ([]idb.Write, error) {
		if id = jsx.GoString(stored[0]); len(id) == 2*scopeBytes {
			return nil, nil
		}
		random, _ := jsx.GoBytes(jsx.Must(jsx.Global("crypto").Call("getRandomValues", jsx.Bytes(make([]byte, scopeBytes)))))
		id = fmt.Sprintf("%x", random)
		return []idb.Write{{Key: scopeKey, Value: jsx.String(id)}}, nil
	})
	return id, err
}
