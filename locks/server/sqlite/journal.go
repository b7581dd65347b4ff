package sqlite

import (
	"errors"
	"maps"
	"runtime"
	"slices"

	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

// A journal is what the table tabonce_journal adds to tabonce_log. An update
// appends one row to the journal, where in the log it would rewrite a page for
// each scope. The rows are merged into tabonce_log in the background, by when
// most entries of a busy scope have been trimmed.
type journal struct {
	unmerged map[arbiter.ScopeID]arbiter.Write // all of a scope's writes as one
	floor    int64
	lastRow  int64
	deleted  int64 // the rows up to this one are merged and deleted
}

func (j *journal) add(w arbiter.Write) {
	all := j.unmerged[w.Scope]
	all.Scope, all.Append = w.Scope, append(all.Append, w.Append...)
	if w.Trim > 0 {
		all.Trim = max(all.Trim, w.Trim)
		all.Append = slices.DeleteFunc(all.Append, func(e arbiter.Entry) bool { return e.Seq < w.Trim })
	}
	if len(w.Append) == 0 {
		j.floor = max(j.floor, w.Trim)
	}
	j.unmerged[w.Scope] = all
}

// writeFields reads or writes one Write of a row, as docs/formats.md describes it.
func writeFields(c *codec.Codec, w *arbiter.Write) {
	number := func(n *int64) {
		unsigned := uint64(*n)
		c.Uint(&unsigned)
		*n = int64(unsigned)
	}
	c.Fixed(w.Scope[:])
	number(&w.Trim)
	codec.Len(c, &w.Append)
	for i := range w.Append {
		number(&w.Append[i].Seq)
		c.Slice(&w.Append[i].Data)
	}
}

// append stores writes as one row of the journal.
func (s *Locks) append(writes []arbiter.Write) error {
	writes = slices.DeleteFunc(slices.Clone(writes), func(w arbiter.Write) bool { return w.Droppable })
	if len(writes) == 0 {
		return nil
	}
	row := codec.Writer(make([]byte, 0, 128*len(writes)))
	for i := range writes {
		writeFields(&row, &writes[i])
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.conn.exec(`INSERT INTO tabonce_journal VALUES (?, ?)`, s.lastRow+1, row.Bytes); err != nil {
		return err
	}
	s.lastRow++
	for _, w := range writes {
		s.add(w)
	}
	return nil
}

// readJournal reads the rows that the last process left. It may have merged some of
// them, so they must be merged again before a log is read.
func (s *Locks) readJournal() error {
	s.unmerged = map[arbiter.ScopeID]arbiter.Write{}
	if err := s.conn.each(`SELECT seq FROM tabonce_floor`, []any{&s.floor}, nil); err != nil {
		return err
	}
	var data []byte
	var malformed error
	err := s.conn.each(`SELECT id, writes FROM tabonce_journal ORDER BY id`, []any{&s.lastRow, &data}, func() {
		for row := codec.Reader(data); len(row.Bytes) > 0 && malformed == nil; malformed = row.Err {
			var w arbiter.Write
			writeFields(&row, &w)
			s.add(w)
		}
	})
	return errors.Join(err, malformed)
}

// merge moves the journal's writes to tabonce_log. It takes one scope at a time,
// so that grants go on in between.
func (s *Locks) merge() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	upTo := s.lastRow
	if upTo == s.deleted {
		return nil
	}
	for _, scope := range slices.Collect(maps.Keys(s.unmerged)) {
		if err := s.conn.transact(func() error { return s.apply(s.unmerged[scope]) }); err != nil {
			return err
		}
		delete(s.unmerged, scope)
		s.mu.Unlock()
		runtime.Gosched() // or this goroutine would get the mutex straight back
		s.mu.Lock()
	}
	if err := s.storeFloor(); err != nil {
		return err
	}
	if err := s.conn.exec(`DELETE FROM tabonce_journal WHERE id <= ?`, upTo); err != nil {
		return err
	}
	s.deleted = max(s.deleted, upTo)
	return nil
}

func (s *Locks) storeFloor() error { return s.conn.exec(`UPDATE tabonce_floor SET seq = ?`, s.floor) }

// apply makes a write in tabonce_log. Making it again changes nothing.
func (s *Locks) apply(w arbiter.Write) error {
	if err := s.conn.exec(`DELETE FROM tabonce_log WHERE scope = ? AND seq < ?`, w.Scope[:], w.Trim); err != nil {
		return err
	}
	for _, e := range w.Append {
		if err := s.conn.exec(`INSERT OR IGNORE INTO tabonce_log VALUES (?, ?, ?)`, w.Scope[:], e.Seq, e.Data); err != nil {
			return err
		}
	}
	return nil
}
