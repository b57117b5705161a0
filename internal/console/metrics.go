package console

import (
	"net/http"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/console/client"
	"github.com/millrace-mq/millrace/internal/console/metrics"
)

// metrics takes a user and password by HTTP Basic, or the default user's
// password as a bearer token.
func (c *Console) metrics(w http.ResponseWriter, r *http.Request) error {
	// Scrapers use names of all kinds, and a password keeps a rebound page out as well.
	if !c.knownHost(r) && !c.needsPassword(r) {
		return errHost
	}
	if !ownOrigin(r) {
		return errOrigin
	}
	var login client.Login
	if login.User, login.Password, _ = r.BasicAuth(); login.Password == "" {
		login.Password = bearer(r)
	}
	if login.User == "" && login.Password != "" {
		login.User = acl.DefaultUser
	}
	conn, err := c.dial(r, login)
	if err != nil {
		if code := codeOf(err); code == "NOAUTH" || code == "WRONGPASS" {
			w.Header().Set("WWW-Authenticate", `Basic realm="millrace", charset="UTF-8"`)
		}
		return err
	}
	defer conn.Close()
	metrics.Handler(conn, c.Engine.Config(), c.Ready() == nil).ServeHTTP(w, r)
	return nil
}

func (c *Console) needsPassword(r *http.Request) bool {
	conn, err := c.dial(r, client.Login{})
	if err == nil {
		conn.Close()
	}
	return codeOf(err) == "NOAUTH"
}
