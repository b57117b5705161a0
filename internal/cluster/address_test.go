package cluster

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
)

func TestClientsAreSentWhereTheNodeListens(t *testing.T) {
	for _, c := range []struct{ peer, listening, announce, want string }{
		{"127.0.0.1", "127.0.0.1:1 [::1]:1", "", "127.0.0.1:1"},
		{"localhost", "127.0.0.1:1", "", "localhost:1"},
		{"[::1]", "127.0.0.1:1 [::1]:1", "", "[::1]:1"},
		{"127.0.0.2", "127.0.0.1:1", "", "127.0.0.1:1"},
		{"192.0.2.1", "0.0.0.0:1 0.0.0.0:2", "", "192.0.2.1:1"},
		{"192.0.2.1", "127.0.0.1:1 198.51.100.1:1", "", "198.51.100.1:1"},
		{"a.example", "127.0.0.1:1 192.0.2.1:1", "", "a.example:1"},
		{"a.example", "127.0.0.1:1", "", "127.0.0.1:1"},
		{"a.example", "", "b.example:2", "b.example:2"},
		{"a.example", "", "", ""},
	} {
		cfg := config.Default()
		cfg.RaftID, cfg.RaftPeers, cfg.RaftAnnounce = 1, []config.Peer{{ID: 1, Address: c.peer + ":9"}}, c.announce
		var listening []net.Addr
		for text := range strings.FieldsSeq(c.listening) {
			listening = append(listening, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(text)))
		}
		got, err := clientAddress(cfg, append(listening, &net.UnixAddr{}))
		if got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
