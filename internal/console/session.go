package console

import (
	"cmp"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/console/client"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/version"
)

const (
	maxSessions    = 1024
	sessionIdle    = 12 * time.Hour
	maxSignInBytes = 16 << 10

	errSignedOut = resp.Error("NOAUTH the session has ended")
)

// sessions holds logins under tokens, so that a browser keeps no password. Each
// request signs in anew, so a session ends when its password or user does.
//
// A token travels in the Authorization header. A cookie would also go to every
// other port of the host, and with requests that other sites make.
type sessions struct {
	clock   clock.Clock
	mu      sync.Mutex
	byToken map[string]*session
}

type session struct {
	token string
	login client.Login
	used  time.Duration
}

func (s *sessions) add(login client.Login) (token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byToken == nil {
		s.byToken = map[string]*session{}
	}
	if len(s.byToken) >= maxSessions {
		// The user who has the most gives one up, so that none can end the others'.
		held := map[string]int{}
		for _, other := range s.byToken {
			held[other.login.User]++
		}
		idlest := slices.MinFunc(slices.Collect(maps.Values(s.byToken)), func(a, b *session) int {
			return cmp.Or(held[b.login.User]-held[a.login.User], cmp.Compare(a.used, b.used))
		})
		delete(s.byToken, idlest.token)
	}
	token = rand.Text()
	s.byToken[token] = &session{token, login, s.clock.Elapsed()}
	return token
}

func (s *sessions) use(token string) (client.Login, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, now := s.byToken[token], s.clock.Elapsed()
	if found == nil || now-found.used > sessionIdle {
		delete(s.byToken, token)
		return client.Login{}, false
	}
	found.used = now
	return found.login, true
}

func (s *sessions) remove(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byToken, token)
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

// dialSession connects as the request's user. With no token, it does not sign in.
func (c *Console) dialSession(r *http.Request) (*client.Conn, error) {
	token := bearer(r)
	login, found := c.sessions.use(token)
	if token != "" && !found {
		return nil, errSignedOut
	}
	conn, err := c.dial(r, login)
	if codeOf(err) == "WRONGPASS" {
		c.sessions.remove(token)
	}
	return conn, err
}

type identity struct {
	User      text   `json:"user"`
	Version   string `json:"version"`
	Clustered bool   `json:"clustered"`
	Token     string `json:"token,omitempty"`
}

func (c *Console) identify(w http.ResponseWriter, conn *client.Conn, token string) error {
	return writeJSON(w, identity{text(conn.User), version.Own(), c.Engine.Config().RaftID != 0, token})
}

func (c *Console) whoAmI(w http.ResponseWriter, r *http.Request) error {
	conn, err := c.dialSession(r)
	if err != nil {
		return err
	}
	defer conn.Close()
	return c.identify(w, conn, "")
}

// signIn reads the body before it takes a slot, or slow strangers could hold them all.
func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	var request struct{ User, Password text }
	if err := readJSON(w, r, maxSignInBytes, &request); err != nil {
		refuse(w, err)
		return
	}
	login := client.Login{User: cmp.Or(string(request.User), acl.DefaultUser), Password: string(request.Password)}
	c.handle(c.requests, requestTimeout, func(w http.ResponseWriter, r *http.Request) error {
		conn, err := c.dial(r, login)
		if err != nil {
			return err
		}
		defer conn.Close()
		return c.identify(w, conn, c.sessions.add(login))
	}).ServeHTTP(w, r)
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request) error {
	c.sessions.remove(bearer(r))
	w.WriteHeader(http.StatusNoContent)
	return nil
}
