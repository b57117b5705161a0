package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/millrace-mq/millrace/internal/config"
)

// Listen opens every socket that cfg asks for, or none.
func Listen(cfg *config.Network) (listeners []net.Listener, err error) {
	defer func() {
		if err != nil {
			closeAll(listeners)
		}
	}()
	if listeners, err = listenTCP(cfg.Bind, cfg.Port); err != nil {
		return listeners, err
	}
	if cfg.TLSPort != 0 {
		settings, err := TLSConfig(cfg)
		if err != nil {
			return listeners, err
		}
		plain, err := listenTCP(cfg.Bind, cfg.TLSPort)
		for _, l := range plain {
			listeners = append(listeners, tls.NewListener(l, settings))
		}
		if err != nil {
			return listeners, err
		}
	}
	if cfg.UnixSocket != "" {
		l, err := listenUnix(cfg.UnixSocket, cfg.UnixSocketPerm)
		if err != nil {
			return listeners, fmt.Errorf("cannot listen on %s: %w", cfg.UnixSocket, err)
		}
		listeners = append(listeners, l)
	}
	if len(listeners) == 0 {
		return nil, errors.New("nothing to listen on: set port, tls-port or unixsocket")
	}
	return listeners, nil
}

func closeAll(listeners []net.Listener) {
	for _, l := range listeners {
		_ = l.Close() // nothing is written through a listener
	}
}

func listenTCP(hosts []string, port int) (listeners []net.Listener, _ error) {
	if port == 0 {
		return nil, nil
	}
	for _, host := range hosts {
		host, optional := strings.CutPrefix(host, "-")
		network := "tcp4"
		if strings.Contains(host, ":") {
			network = "tcp6"
		}
		addr := net.JoinHostPort(strings.TrimSuffix(host, "*"), strconv.Itoa(port))
		l, err := net.Listen(network, addr)
		switch {
		case err == nil:
			listeners = append(listeners, l)
		case errors.Is(err, syscall.EADDRINUSE):
			return listeners, fmt.Errorf("cannot listen on %s: the port is in use; stop what holds it, or choose another with --port", addr)
		case !optional:
			return listeners, err
		}
	}
	return listeners, nil
}

// listenUnix sets the permissions between bind and listen, so that nobody can
// connect while they are wider.
func listenUnix(path string, perm fs.FileMode) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
		if probe, err := net.Dial("unix", path); err == nil {
			return nil, errors.Join(errors.New("another process is listening there"), probe.Close())
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close() //nolint:errcheck // The listener has its own descriptor.
	if err := syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, err
	}
	if perm != 0 {
		if err := os.Chmod(path, perm); err != nil {
			return nil, err
		}
	}
	if err := syscall.Listen(fd, syscall.SOMAXCONN); err != nil {
		return nil, err
	}
	l, err := net.FileListener(file)
	if err == nil {
		l.(*net.UnixListener).SetUnlinkOnClose(true)
	}
	return l, err
}

// TLSConfig loads the certificates that cfg names.
func TLSConfig(cfg *config.Network) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(cfg.TLSCertFile, cfg.TLSKeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls-cert-file and tls-key-file: %w", err)
	}
	c := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	named := strings.ToLower(strings.Join(cfg.TLSProtocols, " "))
	switch v12, v13 := strings.Contains(named, "tlsv1.2"), strings.Contains(named, "tlsv1.3"); {
	case v12 && !v13:
		c.MaxVersion = tls.VersionTLS12
	case v13 && !v12:
		c.MinVersion = tls.VersionTLS13
	case !v12 && named != "":
		return nil, errors.New("tls-protocols: only TLSv1.2 and TLSv1.3 are served")
	}
	if cfg.TLSAuthClients == "no" {
		return c, nil
	}
	c.ClientCAs, c.ClientAuth = x509.NewCertPool(), tls.RequireAndVerifyClientCert
	if cfg.TLSAuthClients == "optional" {
		c.ClientAuth = tls.VerifyClientCertIfGiven
	}
	authorities, err := os.ReadFile(cfg.TLSCACertFile)
	if err != nil {
		return nil, fmt.Errorf("tls-ca-cert-file is needed unless tls-auth-clients is no: %w", err)
	}
	if !c.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("tls-ca-cert-file: %s holds no PEM certificate", cfg.TLSCACertFile)
	}
	return c, nil
}
