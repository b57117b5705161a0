package config

import (
	"errors"
	"math"
	"net"
	"strconv"
	"strings"
)

// HTTP says where and how the console and the metrics are served.
type HTTP struct {
	HTTPAddr      string
	HTTPHosts     []string
	MetricsQueues int
}

func (h *HTTP) settings() []Setting {
	return []Setting{
		{Name: "http", Fixed: true, Value: listenAddress(&h.HTTPAddr),
			Doc: "Address of the console and /metrics, as host:port; none if empty. A port alone is on loopback. With tls-port it serves HTTPS."},
		{Name: "http-hosts", Words: true, Value: words(&h.HTTPHosts),
			Doc: "Host names under which the console is opened, besides localhost and IP addresses."},
		{Name: "metrics-max-queues", Default: "500", Value: integer(&h.MetricsQueues, 0, math.MaxInt32),
			Doc: "How many streams and lists /metrics shows one by one, and how many groups: those with the most waiting."},
	}
}

func listenAddress(p *string) Value {
	return Value{
		Get: func() string { return *p },
		Set: func(s string) error {
			if s != "" && !strings.Contains(s, ":") {
				s = "127.0.0.1:" + s
			}
			_, port, _ := net.SplitHostPort(s)
			if _, err := strconv.ParseUint(port, 10, 16); err != nil && s != "" {
				return errors.New("argument must be a port or host:port, such as 127.0.0.1:8080")
			}
			*p = s
			return nil
		},
	}
}
