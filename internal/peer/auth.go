package peer

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/millrace-mq/millrace/internal/config"
)

// Credentials returns the TLS settings by which nodes know each other, or nil if
// cfg has none.
func Credentials(cfg *config.Cluster) (*tls.Config, error) {
	switch files := cfg.RaftCertFile+cfg.RaftKeyFile+cfg.RaftCACertFile != ""; {
	case files && cfg.RaftSecret != "":
		return nil, errors.New("both raft-secret and raft-tls files are set: keep one of the two")
	case files:
		return fromFiles(cfg)
	case cfg.RaftSecret != "":
		return fromSecret(cfg.RaftSecret)
	}
	return nil, nil
}

func fromFiles(cfg *config.Cluster) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(cfg.RaftCertFile, cfg.RaftKeyFile)
	if err != nil {
		return nil, fmt.Errorf("raft-tls-cert-file and raft-tls-key-file: %w", err)
	}
	pem, err := os.ReadFile(cfg.RaftCACertFile)
	if err != nil {
		return nil, fmt.Errorf("raft-tls-ca-cert-file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("raft-tls-ca-cert-file: %s holds no PEM certificate", cfg.RaftCACertFile)
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, Certificates: []tls.Certificate{certificate},
		RootCAs: pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}

// fromSecret gives every node the same key, which TLS then has each side prove.
// Anyone who connects sees its public half, so guessing is made slow.
func fromSecret(secret string) (*tls.Config, error) {
	const leastBytes, rounds = 16, 100_000
	if len(secret) < leastBytes {
		return nil, fmt.Errorf("raft-secret needs at least %d characters: make one with openssl rand -hex 32", leastBytes)
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("millrace raft-secret"), rounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:   tls.RequireAnyClientCert,
		// The key is checked below, in place of a chain and a name.
		InsecureSkipVerify: true,
		VerifyConnection: func(s tls.ConnectionState) error {
			if !key.Public().(ed25519.PublicKey).Equal(s.PeerCertificates[0].PublicKey) {
				return errors.New("its raft-secret is not this node's")
			}
			return nil
		},
	}, err
}

// Permit returns an error if nodes with these credentials may not use address.
func Permit(credentials *tls.Config, address string) error {
	if host, _, _ := net.SplitHostPort(address); credentials == nil && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("%s is not a loopback address, so the nodes need raft-secret, or raft-tls-cert-file with its key and CA", address)
	}
	return nil
}
