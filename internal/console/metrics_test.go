package console_test

import (
	"encoding/base64"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
)

func basic(user, password string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}
}

func (s *site) musts(commands ...string) {
	s.t.Helper()
	for _, command := range commands {
		s.Must(strings.Fields(command)...)
	}
}

func TestMetricsDescribeEachGroup(t *testing.T) {
	s := start(t)
	s.musts("XGROUP CREATE jobs g 0 MKSTREAM", "XGROUP CONFIG jobs g REDELIVER 60000 DEADLETTER dead",
		"XADD jobs * a 1", "XADD jobs * a 2", "XADD jobs * a 3", "XADD jobs * a 4", "XSCHEDULE jobs DELAY 99000 * a 5",
		"XREADGROUP GROUP g w COUNT 2 STREAMS jobs >", "XAUTOCLAIM jobs g v 0 0",
		"XNACK jobs g FATAL IDS 1 1893456000000-0", "SELECT 3", "RPUSH list a b")
	s.clock.Advance(5 * time.Second)
	const group = `{db="0",group="g",stream="jobs"} `
	holds(t, s.want(200, "GET /metrics", ""),
		`millrace_stream_length{db="0",stream="jobs"} 4`, `millrace_stream_scheduled{db="0",stream="jobs"} 1`,
		"millrace_group_lag"+group+"2", "millrace_group_pending"+group+"1", "millrace_group_oldest_age_seconds"+group+"5",
		"millrace_group_redeliveries_total"+group+"2", "millrace_group_dead_letters"+group+"1", "millrace_group_dead_lettered_total"+group+"1",
		`millrace_list_length{db="3",list="list"} 2`, `millrace_list_oldest_age_seconds{db="3",list="list"} 5`,
		"millrace_messages_in_total 7", "millrace_messages_out_total 4", "millrace_ready 1",
		`millrace_command_duration_seconds_bucket{command="xadd",le="4e-06"} 4`, "millrace_sync_duration_seconds_count 11")
	holds(t, s.want(200, "GET /metrics", ""), "millrace_error_replies_total 0")
}

func TestEveryNameMakesALabelOfItsOwn(t *testing.T) {
	s := start(t)
	names := []string{"\xff", "\xfe", `"\xff"`, `\xff`, "", `""`, "a\nb\"}", "é"}
	for _, name := range names {
		s.Must("XGROUP", "CREATE", name, name, "0", "MKSTREAM")
	}
	if scrape := s.want(200, "GET /metrics", ""); strings.Count(scrape, "\nmillrace_group_lag{") != len(names) {
		t.Errorf("want %d groups in:\n%s", len(names), scrape)
	}
}

func TestTheLargestBacklogsGetTheSeries(t *testing.T) {
	s := start(t, "metrics-max-queues", "2")
	for n := range 5 {
		key := "q" + strconv.Itoa(n)
		s.musts("SELECT "+strconv.Itoa(n%2), "XGROUP CREATE "+key+" g 0 MKSTREAM")
		for range n {
			s.musts("XADD " + key + " * a b")
		}
		s.musts("XGROUP CREATE " + key + " idle $")
	}
	holds(t, s.want(200, "GET /metrics", ""), `millrace_group_lag{db="0",group="g",stream="q4"} 4`, `millrace_group_lag{db="1",group="g",stream="q3"} 3`,
		`millrace_series_omitted{kind="queue"} 3`, `millrace_series_omitted{kind="group"} 8`, `millrace_queues_waiting{db="0"} 6`)
}

func TestMetricsNeedThePasswordAndHealthDoesNot(t *testing.T) {
	s := start(t, "requirepass", "secret")
	s.want(200, "GET /healthz", "")
	s.want(200, "GET /readyz", "")
	for _, wrong := range [][]string{nil, basic("default", "guess"), basic("ann", "secret"), {"Authorization", "Bearer guess"}} {
		s.want(401, "GET /metrics", "", wrong...)
	}
	for _, right := range [][]string{basic("default", "secret"), basic("", "secret"), {"Authorization", "Bearer secret", "Host", "millrace:8080"}} {
		holds(t, s.want(200, "GET /metrics", "", right...), "millrace_uptime_seconds 0")
	}
}

func TestMonitoringAnswersWhileAScriptIsBusy(t *testing.T) {
	t.Parallel()
	s := startInRealTime(t, "busy-reply-threshold", "1")
	s.node.Dial().Send([]string{"EVAL", "while true do end", "0"})
	servertest.Eventually(t, "the script to be busy", func() bool { return s.Do("PING").Failed() })
	s.want(200, "GET /healthz", "")
	holds(t, s.want(200, "GET /metrics", ""), `millrace_scrape_failed{part="server"} 1`, "millrace_build_info")
	s.Must("SCRIPT", "KILL")
}

// member starts one node of a cluster of so many. The others' ports are held
// by the test, and never answer.
func member(t *testing.T, members int) *site {
	t.Parallel()
	var peers []string
	for i := range members {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = l.Close() })
		if peers = append(peers, strconv.Itoa(i+1)+"="+l.Addr().String()); i == 0 {
			_ = l.Close()
		}
	}
	return startInRealTime(t, "raft-id", "1", "raft-peers", strings.Join(peers, ","), "raft-secret", "sixteen-characters", "raft-election-timeout", "100")
}

func startInRealTime(t *testing.T, settings ...string) *site {
	n := servertest.Start(t, servertest.Options{Settings: append(settings, "http", "0")})
	return &site{Client: n.Dial(), t: t, node: n, url: n.ConsoleURL(), web: newWebClient()}
}

func TestANodeWithoutAMajorityIsHealthyButNotReady(t *testing.T) {
	s := member(t, 3)
	s.want(200, "GET /healthz", "")
	s.want(503, "GET /readyz", "")
	holds(t, s.want(200, "GET /metrics", ""), "millrace_ready 0", "millrace_raft_has_leader 0",
		`millrace_scrape_failed{part="queues"} 1`, `millrace_scrape_failed{part="server"} 0`)
}

func TestTheDocsAndAlertsNameRealMetrics(t *testing.T) {
	s := member(t, 1)
	servertest.Eventually(t, "an election", func() bool { return !s.Do("SET", "k", "v").Failed() })
	s.want(200, "GET /readyz", "")
	s.musts("XGROUP CREATE jobs g 0 MKSTREAM", "RPUSH list a")
	scrape := s.want(200, "GET /metrics", "")
	for _, path := range []string{"../../docs/monitoring.md", "../../docs/alerts.yml"} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range regexp.MustCompile(`millrace_\w+`).FindAllString(string(text), -1) {
			holds(t, scrape, "\n"+name)
		}
	}
}
