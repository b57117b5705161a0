package console_test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/console"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/servertest"
)

// distant is a loopback listener whose clients seem to come from a network.
type distant struct{ net.Listener }

type distantConn struct{ net.Conn }

func (l distant) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return distantConn{conn}, err
}

func (distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestANetworkGetsOnlyHealthChecksInProtectedMode(t *testing.T) {
	t.Parallel()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	e, loaded := engine.New(keyspace.New(config.Default(), 1), servertest.NewClock(), slog.New(slog.DiscardHandler)), make(chan struct{})
	defer console.Serve(distant{l}, console.Options{Engine: e, Loaded: loaded, Ready: func() error { return nil }}).Close()
	s := &site{t: t, url: "http://" + l.Addr().String(), web: newWebClient()}

	s.want(200, "GET /healthz", "")
	holds(t, s.want(503, "GET /readyz", ""), "LOADING")
	s.want(503, "GET /metrics", "")
	if err := e.Start(command.NewTable(command.Family{Name: "connection", Commands: e.ConnectionCommands()}), nil, nil); err != nil {
		t.Fatal(err)
	}
	defer e.Stop()
	close(loaded)

	s.want(200, "GET /readyz", "")
	for _, route := range []string{"GET /", "GET /metrics", "GET /api/session", "POST /api/session", "POST /api/commands", "POST /api/tail"} {
		holds(t, s.want(403, route, "{}", "X-Forwarded-For", "127.0.0.1"), "protected mode")
	}
}

func TestTheConsoleUsesTheServersTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // of a certificate, and a client that trusts it
	defer donor.Close()
	certificate, path := donor.TLS.Certificates[0], filepath.Join(t.TempDir(), "both.pem")
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, os.WriteFile(path, both, 0o600)); err != nil {
		t.Fatal(err)
	}
	serve := func(authClients string) *site {
		n := servertest.Start(t, servertest.Options{Settings: []string{"http", "0", "tls-port", "1",
			"tls-cert-file", path, "tls-key-file", path, "tls-ca-cert-file", path, "tls-auth-clients", authClients}})
		return &site{t: t, url: n.ConsoleURL(), web: donor.Client()}
	}

	s := serve("no")
	s.want(200, "GET /", "")
	s.url = strings.Replace(s.url, "https:", "http:", 1)
	s.want(http.StatusBadRequest, "GET /", "")

	s = serve("yes")
	if response, err := s.web.Get(s.url); err == nil {
		_ = response.Body.Close()
		t.Error("a client without a certificate was served")
	}
}

func TestAPortInUseStopsTheStart(t *testing.T) {
	s := start(t)
	_, err := servertest.TryStart(t, servertest.Options{Settings: []string{"http", strconv.Itoa(s.node.Addr().(*net.TCPAddr).Port)}})
	if err == nil || !strings.Contains(err.Error(), "--http") {
		t.Errorf("got %v", err)
	}
}
