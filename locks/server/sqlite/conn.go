package sqlite

import (
	"context"
	"database/sql"
)

// A conn is the one connection to a database, with its statements kept prepared.
// It is not safe for concurrent use.
type conn struct {
	db     *sql.DB
	pinned *sql.Conn
	stmts  map[string]*sql.Stmt
}

// pin takes the connection from db, which can run nothing more.
func (c *conn) pin(ctx context.Context) (err error) {
	c.stmts = map[string]*sql.Stmt{}
	c.pinned, err = c.db.Conn(ctx)
	return err
}

func (c *conn) close() error {
	for _, stmt := range c.stmts {
		_ = stmt.Close()
	}
	if c.pinned != nil {
		_ = c.pinned.Close()
	}
	return c.db.Close()
}

func (c *conn) prepared(query string) (*sql.Stmt, error) {
	if stmt := c.stmts[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := c.pinned.PrepareContext(context.Background(), query)
	if err == nil {
		c.stmts[query] = stmt
	}
	return stmt, err
}

func (c *conn) exec(query string, args ...any) error {
	stmt, err := c.prepared(query)
	if err == nil {
		_, err = stmt.ExecContext(context.Background(), args...)
	}
	return err
}

// each scans each row of a query into columns, and then calls use unless it is nil.
func (c *conn) each(query string, columns []any, use func(), args ...any) error {
	stmt, err := c.prepared(query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(context.Background(), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if use != nil {
			use()
		}
	}
	return rows.Err()
}

// transact commits the statements that work runs, all or none.
func (c *conn) transact(work func() error) error {
	err := c.exec(`BEGIN`)
	if err == nil {
		err = work()
	}
	if err == nil {
		err = c.exec(`COMMIT`)
	}
	if err != nil {
		_ = c.exec(`ROLLBACK`) // after some errors SQLite has done it already
	}
	return err
}
