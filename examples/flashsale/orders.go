package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/redis/go-redis/v9"
	_ "modernc.org/sqlite"
)

// orders is the database of record.
type orders struct{ *sql.DB }

func openOrders(ctx context.Context, path string) (orders, error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return orders{}, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer
	_, err = db.ExecContext(ctx, `CREATE TABLE orders (id TEXT PRIMARY KEY, user TEXT NOT NULL)`)
	return orders{db}, err
}

// write is idempotent: an order that comes again has the same stream ID.
func (db orders) write(ctx context.Context, batch []redis.XMessage) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, order := range batch {
		if _, err := tx.ExecContext(ctx, `INSERT INTO orders VALUES (?, ?) ON CONFLICT (id) DO NOTHING`, order.ID, order.Values["user"]); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

// users returns the user of each order, sorted.
func (db orders) users(ctx context.Context) (users []string, _ error) {
	rows, err := db.QueryContext(ctx, `SELECT user FROM orders ORDER BY user`)
	if err != nil {
		return nil, err
	}
	for rows.Next() && err == nil {
		users = append(users, "")
		err = rows.Scan(&users[len(users)-1])
	}
	return users, errors.Join(err, rows.Err(), rows.Close())
}
