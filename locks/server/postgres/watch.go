package postgres

import (
	"context"
	"encoding/hex"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tabonce/tabonce/locks/server/arbiter"
)

const (
	channel       = "tabonce_log"
	scopesPerHint = 200 // a notification may have 8,000 bytes
	relistenDelay = 250 * time.Millisecond
)

func (s *Locks) hint(scopes []string) string { return s.replica + " " + strings.Join(scopes, " ") }

// Watch implements arbiter.Store with LISTEN.
func (s *Locks) Watch(ctx context.Context, changed func(arbiter.ScopeID), missed func()) {
	for warned := false; ; {
		err := s.watch(ctx, changed, func() {
			warned = false
			missed()
		})
		select {
		case <-ctx.Done():
			return
		case <-time.After(relistenDelay):
		}
		if !warned {
			slog.Warn("tabonce: cannot LISTEN; until it works again, hand-offs between replicas wait for a heartbeat", "error", err)
			warned = true
		}
	}
}

func (s *Locks) watch(ctx context.Context, changed func(arbiter.ScopeID), listening func()) error {
	conn, err := pgx.ConnectConfig(ctx, s.listen)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `LISTEN `+channel); err != nil {
		return err
	}
	listening()
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		if replica, scopes, _ := strings.Cut(notification.Payload, " "); replica != s.replica {
			for scope := range strings.FieldsSeq(scopes) {
				if id, _ := hex.DecodeString(scope); len(id) == len(arbiter.ScopeID{}) {
					changed(arbiter.ScopeID(id))
				}
			}
		}
	}
}
