package console

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
)

// connections keeps the port within its limit. A newcomer takes the place of
// the oldest that is not being answered, so that idle and slow connections
// cannot shut out a health check.
type connections struct {
	limit int
	mu    sync.Mutex
	open  []*connection // oldest first
}

type connection struct {
	net.Conn
	answering int
}

type connectionKey struct{}

func (cs *connections) add(ctx context.Context, conn net.Conn) context.Context {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	added := &connection{Conn: conn}
	if cs.open = append(cs.open, added); len(cs.open) > cs.limit {
		i := slices.IndexFunc(cs.open, func(c *connection) bool { return c.answering == 0 })
		oldest := cs.open[i].Conn
		if secure, ok := oldest.(interface{ NetConn() net.Conn }); ok {
			oldest = secure.NetConn() // closing TLS may wait
		}
		_ = oldest.Close() // it is owed nothing
		cs.open = slices.Delete(cs.open, i, i+1)
	}
	return context.WithValue(ctx, connectionKey{}, added)
}

func (cs *connections) changed(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		cs.open = slices.DeleteFunc(cs.open, func(c *connection) bool { return c.Conn == conn })
	}
}

// spare keeps r's connection until the function that it returns is called.
func (cs *connections) spare(r *http.Request) func() {
	c := r.Context().Value(connectionKey{}).(*connection)
	count := func(delta int) {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		c.answering += delta
	}
	count(1)
	return func() { count(-1) }
}
