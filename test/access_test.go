package test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/redis/go-redis/v9"
)

func embed(t *testing.T, o millrace.Options) *millrace.Server {
	t.Helper()
	o.Dir = t.TempDir()
	s, err := millrace.Start(context.WithoutCancel(t.Context()), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func pingWith(t *testing.T, o redis.Options) error {
	o.MaxRetries, o.DialerRetries = -1, 1
	client := redis.NewClient(&o)
	return errors.Join(client.Ping(t.Context()).Err(), client.Close())
}

func loopback(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// disguised is a loopback listener whose clients seem to come from afar.
type disguised struct{ net.Listener }

type disguisedConn struct{ net.Conn }

func (l disguised) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return disguisedConn{conn}, err
}

func (disguisedConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestWithoutAPasswordOnlyLoopbackIsServed(t *testing.T) {
	t.Parallel()
	open := disguised{loopback(t)}
	embed(t, millrace.Options{Listener: open})
	if got := servertest.Dial(t, open.Addr()).Read(); !got.Matches("-DENIED …") {
		t.Errorf("got %s", got)
	}
	guarded := embed(t, millrace.Options{Listener: disguised{loopback(t)}, Settings: map[string]string{"requirepass": "p"}})
	if err := pingWith(t, redis.Options{Addr: guarded.Addr(), Password: "p"}); err != nil {
		t.Error(err)
	}
}

func TestAUnixSocketIsPrivate(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "s")
	embed(t, millrace.Options{Settings: map[string]string{"port": "0", "unixsocket": path}})
	if err := pingWith(t, redis.Options{Network: "unix", Addr: path}); err != nil {
		t.Error(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
}

// selfSigned writes a certificate for 127.0.0.1 and its key into one file.
func selfSigned(t *testing.T) (path string, _ tls.Certificate) {
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, marshalErr := x509.MarshalPKCS8PrivateKey(private)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	certificate, pairErr := tls.X509KeyPair(both, both)
	path = filepath.Join(t.TempDir(), "both.pem")
	if err := errors.Join(keyErr, certErr, marshalErr, pairErr, os.WriteFile(path, both, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path, certificate
}

func TestTLSClientCertificates(t *testing.T) {
	t.Parallel()
	path, trusted := selfSigned(t)
	_, unknown := selfSigned(t)
	roots := x509.NewCertPool()
	roots.AddCert(trusted.Leaf)
	for mode, want := range map[string]string{"yes": "true false false", "optional": "true true false", "no": "true true true"} {
		free := loopback(t)
		port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
		_ = free.Close()
		s := embed(t, millrace.Options{Settings: map[string]string{"port": "0", "bind": "127.0.0.1", "tls-port": port,
			"tls-cert-file": path, "tls-key-file": path, "tls-ca-cert-file": path, "tls-auth-clients": mode}})
		var served []string
		for _, certificate := range []tls.Certificate{trusted, {}, unknown} {
			err := pingWith(t, redis.Options{Addr: s.Addr(), TLSConfig: &tls.Config{RootCAs: roots,
				GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }}})
			served = append(served, fmt.Sprint(err == nil))
		}
		if got := strings.Join(served, " "); got != want {
			t.Errorf("tls-auth-clients %s: a trusted, no and an unknown certificate gave %s, want %s", mode, got, want)
		}
	}
}

func TestAnACLFileIsSavedAndLoadedWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.acl")
	writeFile := func(content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	writeFile("user reader on >p %R~* +@read (~own +set)\r\n")
	s := startWith(t, "aclfile", path)
	c := s.Dial()
	c.Must("ACL", "SETUSER", "writer", "on", ">q", "~it's", "&c", "+@write", "-del")
	c.Must("ACL", "SAVE")
	users := c.Must("ACL", "LIST").String()

	s.Restart()
	c = s.Dial()
	c.Want(users, "ACL", "LIST")
	writeFile("user reader off\nuser writer +nosuch\n")
	c.Want("-ERR "+path+":2: …", "ACL", "LOAD")
	c.Want(users, "ACL", "LIST")
	c.Want("+OK", "AUTH", "reader", "p")
}

func TestRenamedCommandsAnswerOnlyToTheNewName(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "redis.conf")
	if err := os.WriteFile(path, []byte("rename-command FLUSHALL \"\"\nrename-command GET fetch\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load([]string{path, "--dir", t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	n, err := node.Start(node.Options{Config: cfg, Listener: loopback(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = n.Close() })
	c := servertest.Dial(t, n.Addr())
	c.Want("-ERR unknown command …", "FLUSHALL")
	c.Want("-ERR unknown command …", "GET", "k")
	c.Want("-ERR Unknown Redis command …", "EVAL", "return redis.call('flushall')", "0")
	c.Want("$-1", "FETCH", "k")
}
