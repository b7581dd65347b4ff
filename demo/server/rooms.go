package server

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	maxRooms    = 1000 // past this many, rooms without tabs are dropped from memory
	maxName     = 512
	roomVersion = 1

	selectRoom = `SELECT state FROM demo_rooms WHERE name = $1`
	upsertRoom = `INSERT INTO demo_rooms (name, state) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET state = $2 RETURNING state`
)

// rooms keeps the rooms in use in memory, and the durable part of each in the database.
type rooms struct {
	query query

	mu     sync.Mutex // guards the rooms and all that is in them
	byName map[string]*room
}

// find returns the named room, from the database if need be.
func (rs *rooms) find(ctx context.Context, name string) (*room, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.byName[name] == nil {
		r, err := rs.load(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("the room could not be read: %w", err)
		}
		rs.evict()
		rs.byName[name] = r
	}
	rs.byName[name].used = time.Now()
	return rs.byName[name], nil
}

func (rs *rooms) load(ctx context.Context, name string) (*room, error) {
	r := newRoom(name)
	r.stored = string(encode(r.durable))
	if err := rs.query(ctx, selectRoom, name).Scan(&r.stored); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, err
	}
	if err := json.Unmarshal([]byte(r.stored), &r.durable); err != nil {
		return nil, err
	}
	if r.Version > roomVersion {
		return nil, errors.New("a newer build has stored it")
	}
	return r, nil
}

func (rs *rooms) evict() {
	if len(rs.byName) < maxRooms {
		return
	}
	var oldest *room
	for _, r := range rs.byName {
		if len(r.Tabs) == 0 && (oldest == nil || r.used.Before(oldest.used)) {
			oldest = r
		}
	}
	if oldest != nil {
		delete(rs.byName, oldest.name)
	}
}

// change applies a change to r, and stores it before any tab is shown it.
func (rs *rooms) change(r *room, apply func()) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	apply()
	if state := string(encode(r.durable)); state != r.stored {
		if err := rs.query(context.Background(), upsertRoom, r.name, state).Scan(&r.stored); err != nil {
			slog.Error("the demo's settings and counts could not be stored", "error", err)
		}
	}
	r.publish()
}

// describe returns all that is known of r, as JSON.
func (rs *rooms) describe(r *room) []byte {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return r.fullUpdate()
}
