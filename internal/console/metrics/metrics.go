// Package metrics turns the replies to a few commands into Prometheus's format.
// What the scraping user may not see, or the node cannot answer, is left out.
package metrics

import (
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/console/client"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/version"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	gauge   = prometheus.GaugeValue
	counter = prometheus.CounterValue
)

// Handler answers one scrape through conn.
func Handler(conn *client.Conn, cfg *config.Config, ready bool) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&scrape{conn: conn, maxQueues: cfg.MetricsQueues, clustered: cfg.RaftID != 0, ready: ready},
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "millrace_goroutines", Help: "Goroutines in the process."},
			func() float64 { return float64(runtime.NumGoroutine()) }),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "millrace"}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// A scrape is a [prometheus.Collector] that is used once.
type scrape struct {
	conn      *client.Conn
	maxQueues int // and as many groups, that get series of their own
	clustered bool
	ready     bool
	out       chan<- prometheus.Metric
}

func (*scrape) Describe(chan<- *prometheus.Desc) {}

func (s *scrape) Collect(out chan<- prometheus.Metric) {
	s.out = out
	s.emit(describe("build_info", "The server's version.", "version"), gauge, 1, version.Own())
	s.emit(describe("ready", "Whether /readyz succeeds."), gauge, bit(s.ready))
	failed := describe("scrape_failed", "Whether a part of this scrape is missing, because its command was refused.", "part")
	s.emit(failed, gauge, bit(s.server() != nil), "server")
	if s.clustered {
		s.emit(failed, gauge, bit(s.raft() != nil), "raft")
	}
	s.emit(failed, gauge, bit(s.queues() != nil), "queues")
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("millrace_"+name, help, labels, nil)
}

func (s *scrape) emit(d *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(d, kind, value, labels...)
}

// A series is a metric that is read from one field of a reply.
type series struct {
	field string
	kind  prometheus.ValueType
	name  string
	help  string
}

// emitFields emits each series for each of the replies, which are maps.
func (s *scrape) emitFields(all []series, labelNames []string, rows []row) {
	for _, m := range all {
		d := describe(m.name, m.help, labelNames...)
		for _, r := range rows {
			value, err := strconv.ParseFloat(r.Field(m.field).Text, 64)
			if strings.HasSuffix(m.field, "-ms") {
				value /= 1000
			}
			if err == nil && value >= 0 {
				s.emit(d, m.kind, value, r.labels...)
			}
		}
	}
}

type row struct {
	resp.Reply
	labels []string
}

func (r row) number(field string) int64 {
	n, _ := strconv.ParseInt(r.Field(field).Text, 10, 64)
	return n
}

// label makes a name fit for a label, which must be UTF-8 and not empty. Other
// names are quoted as in Go, and so is one that starts with a quote, so that no
// two come out the same.
func label(name string) string {
	if name == "" || name[0] == '"' || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}

func bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
