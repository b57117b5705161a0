package config

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"
)

// Network says where the server listens and how the process runs.
type Network struct {
	Port           int
	Bind           []string
	UnixSocket     string
	UnixSocketPerm fs.FileMode
	IdleSeconds    int
	KeepAliveSecs  int

	TLSPort        int
	TLSCertFile    string
	TLSKeyFile     string
	TLSCACertFile  string
	TLSAuthClients string
	TLSProtocols   []string

	LogLevel   string
	LogFile    string
	PidFile    string
	CPUProfile string
	Daemonize  bool
}

func (n *Network) settings() []Setting {
	return []Setting{
		{Name: "port", Default: "6379", Fixed: true, Value: integer(&n.Port, 0, 65535),
			Doc: "TCP port; 0 for none."},
		{Name: "bind", Default: "127.0.0.1 -::1", Fixed: true, Words: true, Value: words(&n.Bind),
			Doc: "Addresses to listen on. * and ::* are all; a leading - skips an address that the machine lacks. With a config file the default is all."},
		{Name: "unixsocket", Fixed: true, Value: text(&n.UnixSocket),
			Doc: "Path of a Unix socket to listen on."},
		{Name: "unixsocketperm", Default: "700", Fixed: true, Value: permissions(&n.UnixSocketPerm),
			Doc: "Permissions of the Unix socket, in octal."},
		{Name: "timeout", Default: "0", Value: integer(&n.IdleSeconds, 0, math.MaxInt32),
			Doc: "Seconds after which an idle client is closed, unless it is blocked or subscribed; 0 for never."},
		{Name: "tcp-keepalive", Default: "300", Value: integer(&n.KeepAliveSecs, 0, math.MaxInt32),
			Doc: "Seconds between TCP keep-alive probes; 0 for none."},
		{Name: "tls-port", Default: "0", Fixed: true, Value: integer(&n.TLSPort, 0, 65535),
			Doc: "TLS port; 0 for none."},
		{Name: "tls-cert-file", Fixed: true, Value: text(&n.TLSCertFile),
			Doc: "The server's certificate chain, in PEM."},
		{Name: "tls-key-file", Fixed: true, Value: text(&n.TLSKeyFile),
			Doc: "The server's private key, in PEM."},
		{Name: "tls-ca-cert-file", Fixed: true, Value: text(&n.TLSCACertFile),
			Doc: "The authorities that sign clients' certificates, in PEM."},
		{Name: "tls-auth-clients", Default: "yes", Fixed: true, Value: oneOf(&n.TLSAuthClients, "no", "yes", "optional"),
			Doc: "Whether TLS clients must show a certificate: yes, no or optional."},
		{Name: "tls-protocols", Fixed: true, Words: true, Value: words(&n.TLSProtocols),
			Doc: "TLS versions to accept, of TLSv1.2 and TLSv1.3; both if empty."},
		{Name: "loglevel", Default: "notice", Value: oneOf(&n.LogLevel, "debug", "verbose", "notice", "warning", "nothing"),
			Doc: "How much to log: debug, verbose, notice, warning or nothing."},
		{Name: "logfile", Fixed: true, Value: text(&n.LogFile),
			Doc: "File to append the log to; standard error if empty."},
		{Name: "pidfile", Fixed: true, Value: text(&n.PidFile),
			Doc: "File that holds the process ID while the server runs."},
		{Name: "cpu-profile", Fixed: true, Value: text(&n.CPUProfile),
			Doc: "File that gets a Go CPU profile of the whole run when the server stops."},
		{Name: "daemonize", Default: "no", Fixed: true, Value: yesNo(&n.Daemonize),
			Doc: "Go on in the background once the server is ready, unless systemd supervises it. Set logfile to keep the log."},
	}
}

func permissions(p *fs.FileMode) Value {
	return Value{
		Get: func() string { return fmt.Sprintf("%o", uint32(*p)) },
		Set: func(s string) error {
			n, err := strconv.ParseUint(s, 8, 9)
			if err != nil {
				return errors.New("argument must be an octal number between 0 and 777")
			}
			*p = fs.FileMode(n)
			return nil
		},
	}
}
