//go:build linux

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// An identity is a certificate made for one run.
type identity struct {
	path   string      // of the certificate and its key
	client *tls.Config // trusts it
}

func newIdentity(dir string) (identity, error) {
	const name = "localhost"
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return identity{}, err
	}
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().AddDate(0, 0, 7)}
	certificate, errCertificate := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, errKey := x509.MarshalPKCS8PrivateKey(key)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	id := identity{filepath.Join(dir, "identity.pem"), &tls.Config{ServerName: name, RootCAs: x509.NewCertPool()}}
	id.client.RootCAs.AppendCertsFromPEM(text)
	return id, errors.Join(errCertificate, errKey, os.WriteFile(id.path, text, 0o600))
}

// A tunnel carries TLS records: over its socket at first, and through the
// poller once that has taken the socket. crypto/tls treats EAGAIN as a timeout,
// after which it can read on.
type tunnel struct {
	net.Conn
	polled *conn
}

func (t *tunnel) Read(in []byte) (int, error) {
	if t.polled == nil {
		return t.Conn.Read(in)
	}
	return t.polled.readSocket(in)
}

func (t *tunnel) Write(out []byte) (int, error) {
	if t.polled == nil {
		return t.Conn.Write(out)
	}
	return len(out), t.polled.writeSocket(out)
}
