package node

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"github.com/millrace-mq/millrace/internal/console"
	"github.com/millrace-mq/millrace/internal/server"
)

// webConsole is the node's HTTP port, if it has one.
type webConsole struct {
	server *console.Console
	url    string
}

// ConsoleURL returns where the console is served, or "" if it is off.
func (n *Node) ConsoleURL() string { return n.console.url }

// startConsole runs before the data is loaded, so that /healthz answers meanwhile.
func (n *Node) startConsole() (err error) {
	cfg := n.Config()
	if cfg.HTTPAddr == "" {
		return nil
	}
	var settings *tls.Config
	if cfg.TLSPort != 0 {
		if settings, err = server.TLSConfig(&cfg.Network); err != nil {
			return err
		}
	}
	l, err := net.Listen("tcp", cfg.HTTPAddr)
	if err != nil {
		return fmt.Errorf("cannot serve the console; choose another address with --http: %w", err)
	}
	host, _, _ := net.SplitHostPort(cfg.HTTPAddr)
	addr, scheme := l.Addr().(*net.TCPAddr), "http"
	if addr.IP.IsUnspecified() {
		host = ""
	}
	if settings != nil {
		l, scheme = tls.NewListener(l, settings), "https"
	}
	n.console.url = (&url.URL{Scheme: scheme, Host: net.JoinHostPort(cmp.Or(host, "localhost"), strconv.Itoa(addr.Port))}).String()
	n.console.server = console.Serve(l, console.Options{Engine: n.engine, Loaded: n.started, Ready: n.ready})
	return nil
}

func (w *webConsole) close() {
	if w.server != nil {
		w.server.Close()
	}
}

// ready returns why the node cannot serve clients, to any goroutine.
func (n *Node) ready() error {
	if n.engine.Stopping() {
		return errors.New("the server is stopping")
	}
	return n.cluster.Ready()
}
