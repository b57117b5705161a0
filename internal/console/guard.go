package console

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/console/client"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/resp"
)

// The console's own refusals start with a code, as the engine's do.
const (
	errHost    = resp.Error("DENIED the console does not answer to this host name: open it by IP address, or add the name to http-hosts")
	errOrigin  = resp.Error("DENIED the request comes from another site")
	errLoading = resp.Error("LOADING the data is being loaded")
	errCrowded = resp.Error("BUSY the console has too many requests at once")
)

// refuse answers with an error's text, under the status that its code calls for.
func refuse(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	switch codeOf(err) {
	case "NOAUTH", "WRONGPASS":
		status = http.StatusUnauthorized
	case "DENIED", "NOPERM":
		status = http.StatusForbidden
	case "BADREQUEST", "ERR":
		status = http.StatusBadRequest
	case "TOOLARGE":
		status = http.StatusRequestEntityTooLarge
	}
	http.Error(w, err.Error(), status)
}

func codeOf(err error) string {
	reply, _ := errors.AsType[resp.Error](err)
	code, _, _ := strings.Cut(string(reply), " ")
	return code
}

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
			"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// sameSite keeps other sites' pages from using the browser's access.
func (c *Console) sameSite(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !c.knownHost(r):
			refuse(w, errHost)
		case !ownOrigin(r):
			refuse(w, errOrigin)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knownHost defeats DNS rebinding, by which a site gives its own name this
// server's address.
func (c *Console) knownHost(r *http.Request) bool {
	cfg := c.Engine.Config()
	host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	own, _, _ := net.SplitHostPort(cfg.HTTPAddr)
	_, notIP := netip.ParseAddr(host)
	return notIP == nil || slices.ContainsFunc(append([]string{"localhost", own}, cfg.HTTPHosts...), func(name string) bool {
		return name != "" && strings.EqualFold(name, host)
	})
}

// ownOrigin is true for the console's own pages, links to it, and programs.
func ownOrigin(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		u, err := url.Parse(origin)
		return err == nil && strings.EqualFold(u.Host, r.Host)
	}
	return r.Method == http.MethodGet || r.Method == http.MethodHead || !strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site")
}

// protected extends protected mode to what needs no command.
func (c *Console) protected(next http.Handler) http.Handler {
	remote := c.handle(c.requests, requestTimeout, func(w http.ResponseWriter, r *http.Request) error {
		if conn, err := c.dial(r, client.Login{}); err == nil {
			conn.Close()
		} else if codeOf(err) == "DENIED" {
			return err
		}
		next.ServeHTTP(w, r)
		return nil
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" && !peerOf(r).Local {
			remote.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (c *Console) dial(r *http.Request, login client.Login) (*client.Conn, error) {
	return client.Dial(r.Context(), c.Engine, peerOf(r), login, "millrace-console")
}

func peerOf(r *http.Request) engine.Peer {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // what fails is not loopback
	local := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return engine.Peer{Addr: r.RemoteAddr, LocalAddr: local.String(), Local: remote.Addr().IsLoopback()}
}
