package integration

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	delay         = 2 * time.Second
	flakyAttempts = 3
)

// trial is one client's run through the jobs, on a server of its own.
type trial struct {
	*server
	jobs     []string
	finished map[string]bool
	crashed  bool
}

// startTrial checks, when the test ends, that no job was lost.
func startTrial(t *testing.T) *trial {
	t.Parallel()
	r := &trial{server: startServer(t), jobs: []string{"delayed", "flaky"}, finished: map[string]bool{}}
	for i := range 60 {
		if i == 30 {
			r.jobs = append(r.jobs, "crash")
		}
		r.jobs = append(r.jobs, "tâche-"+strconv.Itoa(i))
	}
	t.Cleanup(func() {
		if !r.crashed {
			t.Error("the server was never crashed")
		}
		for _, job := range r.jobs {
			if !r.finished[job] {
				t.Errorf("%s was never done", job)
			}
		}
	})
	return r
}

// crash acts once, though the job that asks for it may be delivered again.
func (r *trial) crash() {
	if !r.crashed {
		r.crashed = true
		r.kill()
		r.start()
	}
}

func (r *trial) done(job string, attempt int64, waited time.Duration) {
	r.finished[job] = true
	if job == "flaky" && attempt < flakyAttempts {
		r.t.Errorf("flaky was done on attempt %d", attempt)
	}
	if job == "delayed" && waited < delay {
		r.t.Errorf("delayed was done after %v", waited)
	}
}

// work is the job handler of the Go clients. It reports success.
func (r *trial) work(job string, attempt, queuedMs int64) bool {
	if job == "flaky" && attempt < flakyAttempts {
		return false
	}
	if job == "crash" {
		r.crash()
	}
	r.done(job, attempt, time.Since(time.UnixMilli(queuedMs)))
	return true
}

// runProgram runs a client in another language; see the package comment.
func runProgram(t *testing.T, argv ...string) {
	r := startTrial(t)
	cmd := command(t, append(append(argv, r.url()), r.jobs...)...)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	defer func() { must(t, cmd.Wait()) }()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		switch line := lines.Text(); {
		case line == "crash":
			r.crash()
			fmt.Fprintln(input)
		case strings.HasPrefix(line, "done "):
			var job string
			var attempt, waitedMs int64
			_, err := fmt.Sscanf(line, "done %s %d %d", &job, &attempt, &waitedMs)
			must(t, err)
			r.done(job, attempt, time.Duration(waitedMs)*time.Millisecond)
		default:
			t.Log(line)
		}
	}
}

func TestIoredis(t *testing.T)   { runProgram(t, "node", "node/ioredis.js") }
func TestNodeRedis(t *testing.T) { runProgram(t, "node", "node/node-redis.js") }
func TestBullMQ(t *testing.T)    { runProgram(t, "node", "node/bullmq.js") }

func TestRedisPy(t *testing.T) { runProgram(t, installed(t, "PYTHON"), "-B", "python/with_redis.py") }
func TestCelery(t *testing.T)  { runProgram(t, installed(t, "PYTHON"), "-B", "python/with_celery.py") }
func TestRQ(t *testing.T)      { runProgram(t, installed(t, "PYTHON"), "-B", "python/with_rq.py") }
