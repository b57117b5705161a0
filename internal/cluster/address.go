package cluster

import (
	"errors"
	"net"
	"slices"
	"strconv"

	"github.com/millrace-mq/millrace/internal/config"
)

// clientAddress returns where clients are told to find this node: at the host that
// its peers use, unless it listens for clients only on some other address.
func clientAddress(cfg *config.Config, listening []net.Addr) (string, error) {
	if cfg.RaftAnnounce != "" {
		return cfg.RaftAnnounce, nil
	}
	var bound []*net.TCPAddr
	for _, addr := range listening {
		if tcp, ok := addr.(*net.TCPAddr); ok {
			bound = append(bound, tcp)
		}
	}
	if len(bound) == 0 {
		return "", errors.New("a node of a cluster needs a TCP port for its clients, or raft-announce")
	}
	host, _, _ := net.SplitHostPort(cfg.Self().Address)
	ip := net.ParseIP(host)
	serves := func(a *net.TCPAddr) bool {
		if ip == nil { // a name, which is taken to mean what it seems to
			return a.IP.IsUnspecified() || a.IP.IsLoopback() == (host == "localhost")
		}
		return a.IP.IsUnspecified() || a.IP.Equal(ip)
	}
	if !slices.ContainsFunc(bound, serves) {
		host = bound[max(0, slices.IndexFunc(bound, func(a *net.TCPAddr) bool { return !a.IP.IsLoopback() }))].IP.String()
	}
	return net.JoinHostPort(host, strconv.Itoa(bound[0].Port)), nil
}
