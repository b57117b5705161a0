package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// Usage is the client's help.
const Usage = `Send commands to a server: one from the arguments, one from each line of standard
input, or at a prompt with history, hints and completion.

Usage:
  millrace cli [flags] [command [argument ...]]

Examples:
  millrace cli                                 open a prompt; type help there
  millrace cli XADD jobs '*' task resize
  millrace cli -p 7000 SUBSCRIBE events        print messages until Ctrl-C
  millrace cli -x RPUSH jobs < job.json
  millrace cli -u rediss://worker@queue.example.com:6380/2 --askpass
  millrace cli help XREADGROUP

Flags:
  -h HOST          server's host (127.0.0.1)
  -p PORT          server's port (6379)
  -s PATH          Unix socket, in place of host and port
  -u URL           redis://[user:password@]host[:port][/database], or rediss:// for TLS
  -a PASSWORD      password; $REDISCLI_AUTH or --askpass keeps it from other users
  --user NAME      ACL user
  --askpass        ask for the password
  -n NUMBER        database
  -3               speak RESP3
  -x               read the last argument from standard input
  -e               stop at the first error reply to a line of standard input
  --raw, --no-raw  print bare values, or types and quotes; the default on a terminal is --no-raw
  --tls            connect with TLS, which each of the next flags implies
  --cacert FILE    trust these authorities in place of the system's
  --cert FILE      client certificate
  --key FILE       its private key
  --sni NAME       name that the server's certificate must bear
  --insecure       do not check the server's certificate

The exit status is 1 if the server cannot be reached or replies with an error.
`

type options struct {
	host, port, socket string
	tls                *tls.Config
	login
	askPassword, lastFromStdin, stopOnError, raw bool
	command                                      [][]byte
}

// login is the state that a new connection is brought to.
type login struct {
	user, password string
	database       uint
	resp3          bool
}

type tlsOptions struct {
	on, insecure                 bool
	authorities, cert, key, name string
}

// parseOptions returns [flag.ErrHelp] if args ask for help.
func parseOptions(args []string) (o options, err error) {
	if len(args) == 1 && args[0] == "-h" {
		return o, flag.ErrHelp
	}
	var secure tlsOptions
	var address string
	var noRaw bool
	flags := flag.NewFlagSet("cli", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.host, "h", "", "")
	flags.StringVar(&o.port, "p", "", "")
	flags.StringVar(&o.socket, "s", "", "")
	flags.StringVar(&address, "u", "", "")
	flags.StringVar(&o.password, "a", "", "")
	flags.StringVar(&o.password, "pass", "", "")
	flags.StringVar(&o.user, "user", "", "")
	flags.BoolVar(&o.askPassword, "askpass", false, "")
	flags.Bool("no-auth-warning", false, "") // scripts for redis-cli pass it with -a
	flags.UintVar(&o.database, "n", 0, "")
	flags.BoolVar(&o.resp3, "3", false, "")
	flags.BoolVar(&o.lastFromStdin, "x", false, "")
	flags.BoolVar(&o.stopOnError, "e", false, "")
	flags.BoolVar(&o.raw, "raw", !isTerminal(os.Stdout), "")
	flags.BoolVar(&noRaw, "no-raw", false, "")
	flags.BoolVar(&secure.on, "tls", false, "")
	flags.BoolVar(&secure.insecure, "insecure", false, "")
	flags.StringVar(&secure.authorities, "cacert", "", "")
	flags.StringVar(&secure.cert, "cert", "", "")
	flags.StringVar(&secure.key, "key", "", "")
	flags.StringVar(&secure.name, "sni", "", "")
	if err := flags.Parse(args); err != nil {
		return o, fmt.Errorf("%w; see millrace help cli", err)
	}
	if address != "" {
		if err := o.fillFromURL(address, &secure); err != nil {
			return o, err
		}
	}
	o.host, o.port = cmp.Or(o.host, "127.0.0.1"), cmp.Or(o.port, "6379")
	o.password, o.raw = cmp.Or(o.password, os.Getenv("REDISCLI_AUTH")), o.raw && !noRaw
	for _, arg := range flags.Args() {
		o.command = append(o.command, []byte(arg))
	}
	if o.lastFromStdin && o.command == nil {
		return o, errors.New("-x needs a command, as in: millrace cli -x SET key < file")
	}
	if secure != (tlsOptions{}) {
		o.tls, err = secure.config(o.host)
	}
	return o, err
}

// fillFromURL supplies what no flag has. Its errors do not quote the URL, which
// may hold a password.
func (o *options) fillFromURL(address string, secure *tlsOptions) error {
	errForm := errors.New("-u takes redis://[user:password@]host[:port][/database], or rediss:// for TLS; " +
		"percent-encode any / ? # or % in the password")
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Opaque+u.RawQuery+u.Fragment != "" {
		return errForm
	}
	database, err := strconv.ParseUint(cmp.Or(strings.TrimPrefix(u.Path, "/"), "0"), 10, 31)
	if err != nil {
		return errForm
	}
	user := u.User.Username()
	password, both := u.User.Password()
	if !both && o.password == "" && !o.askPassword {
		user, password = "", user // as redis-cli reads redis://password@host
	}
	o.host, o.port = cmp.Or(o.host, u.Hostname()), cmp.Or(o.port, u.Port())
	o.user, o.password, o.database = cmp.Or(o.user, user), cmp.Or(o.password, password), cmp.Or(o.database, uint(database))
	secure.on = secure.on || u.Scheme == "rediss"
	return nil
}

func (t tlsOptions) config(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: cmp.Or(t.name, host), InsecureSkipVerify: t.insecure}
	if t.authorities != "" {
		text, err := os.ReadFile(t.authorities)
		if err != nil {
			return nil, fmt.Errorf("--cacert: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--cacert: %s holds no certificate in PEM", t.authorities)
		}
	}
	if t.cert != "" || t.key != "" {
		pair, err := tls.LoadX509KeyPair(cmp.Or(t.cert, t.key), cmp.Or(t.key, t.cert))
		if err != nil {
			return nil, fmt.Errorf("--cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (o options) address() (network, address string) {
	if o.socket != "" {
		return "unix", o.socket
	}
	return "tcp", net.JoinHostPort(o.host, o.port)
}
