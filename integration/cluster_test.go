package integration

import (
	"bufio"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
)

// Each client in Sentinel mode adds the numbers below failoverJobs to the stream
// "jobs", with IDMP, and reads them back. After each third it has the leader
// stopped: first by SIGKILL, and then by SIGTERM.
//
// A client in another language takes the password and the nodes' ports. It prints
// "stop" and waits for a line of input.
const failoverJobs = 90

type cluster struct {
	t         *testing.T
	password  string
	ports     []string
	argv      [][]string
	processes []*exec.Cmd
	// stopped holds the nodes that have been stopped, in order.
	stopped []int
}

// reservePorts returns a port above which the test has 199 to itself. They are
// below those that the system hands out, so none is taken while its node is down.
func reservePorts(t *testing.T) (base int) {
	eventually(t, "free ports", func() bool {
		base = 12_000 + 200*mathrand.IntN(100)
		held, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", base))
		if err == nil {
			t.Cleanup(func() { must(t, held.Close()) })
		}
		return err == nil
	})
	return base
}

func startCluster(t *testing.T) *cluster {
	if strings.HasSuffix(installed(t, "MILLRACE_SERVER"), "redis-server") {
		t.Skip("Redis cannot stand in for a cluster")
	}
	t.Parallel()
	c, base := &cluster{t: t, password: rand.Text(), processes: make([]*exec.Cmd, 3)}, reservePorts(t)
	peers := fmt.Sprintf("1=127.0.0.1:%d,2=127.0.0.1:%d,3=127.0.0.1:%d", base+101, base+102, base+103)
	for i := range c.processes {
		c.ports = append(c.ports, strconv.Itoa(base+1+i))
		c.argv = append(c.argv, []string{installed(t, "MILLRACE_SERVER"), "--port", c.ports[i], "--dir", t.TempDir(), "--loglevel", "nothing",
			"--requirepass", c.password, "--raft-id", strconv.Itoa(i + 1), "--raft-peers", peers})
		c.start(i)
	}
	c.leader()
	return c
}

func (c *cluster) start(i int) {
	process := command(c.t, c.argv[i]...)
	must(c.t, process.Start())
	c.processes[i] = process
	c.t.Cleanup(func() { _ = process.Wait() }) // the test's end has killed it
}

func (c *cluster) addrs() (addrs []string) {
	for _, port := range c.ports {
		addrs = append(addrs, "127.0.0.1:"+port)
	}
	return addrs
}

// leader waits until all three nodes are ready.
func (c *cluster) leader() (leader int) {
	eventually(c.t, "a leader", func() bool {
		leader = -1
		for i, addr := range c.addrs() {
			client := redis.NewClient(&redis.Options{Addr: addr, Password: c.password, MaxRetries: -1, DialerRetries: 1})
			info := client.Info(c.t.Context(), "replication").Val()
			if must(c.t, client.Close()); !strings.Contains(info, "raft_ready:1") {
				return false
			} else if strings.Contains(info, "role:master") {
				leader = i
			}
		}
		return leader >= 0
	})
	return leader
}

// stopLeader does not wait, so that the client's next commands meet the stop.
func (c *cluster) stopLeader() {
	signal := syscall.SIGKILL
	if len(c.stopped) > 0 {
		signal = syscall.SIGTERM
		c.start(c.stopped[0])
	}
	leader := c.leader()
	must(c.t, c.processes[leader].Process.Signal(signal))
	c.stopped = append(c.stopped, leader)
}

// goRedis returns a client to close before the test ends: once the nodes are
// gone, Close waits out all its retries.
func (c *cluster) goRedis() *redis.Client {
	return redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: "mymaster", SentinelAddrs: c.addrs(), Password: c.password, SentinelPassword: c.password,
		MaxRetries: 50, MaxRetryBackoff: 100 * time.Millisecond,
	})
}

// verify checks that each job is in the stream once.
func (c *cluster) verify() {
	if len(c.stopped) != 2 {
		c.t.Errorf("the leader was stopped %d times", len(c.stopped))
	}
	client := c.goRedis()
	defer func() { must(c.t, client.Close()) }()
	entries, err := client.XRange(bounded(c.t), "jobs", "-", "+").Result()
	must(c.t, err)
	var got, want []string
	for _, e := range entries {
		got = append(got, e.Values["n"].(string))
	}
	for n := range failoverJobs {
		want = append(want, strconv.Itoa(n))
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("the stream holds %v", got)
	}
}

func (c *cluster) produce(add func(n string) error) {
	for n := range failoverJobs {
		if n > 0 && n%(failoverJobs/3) == 0 {
			c.stopLeader()
		}
		must(c.t, add(strconv.Itoa(n)))
	}
	c.verify()
}

func TestGoRedisSentinel(t *testing.T) {
	c, ctx := startCluster(t), bounded(t)
	client, read := c.goRedis(), make(chan error, 1)
	defer func() { must(t, client.Close()) }()
	go func() {
		var err error
		for seen, last := 0, "0"; err == nil && seen < failoverJobs; seen++ {
			var streams []redis.XStream
			if streams, err = client.XRead(ctx, &redis.XReadArgs{Streams: []string{"jobs", last}, Count: 1}).Result(); err == nil {
				last = streams[0].Messages[0].ID
			}
		}
		read <- err
	}()
	c.produce(func(n string) error { return client.Do(ctx, "XADD", "jobs", "IDMP", "p", n, "*", "n", n).Err() })
	must(t, <-read)
}

func TestRueidisSentinel(t *testing.T) {
	c, ctx := startCluster(t), bounded(t)
	client, err := rueidis.NewClient(rueidis.ClientOption{
		InitAddress: c.addrs(), Password: c.password, Sentinel: rueidis.SentinelOption{MasterSet: "mymaster", Password: c.password},
	})
	must(t, err)
	defer client.Close()
	c.produce(func(n string) error {
		for { // rueidis repeats only reads by itself
			err := client.Do(ctx, client.B().Arbitrary("XADD").Keys("jobs").Args("IDMP", "p", n, "*", "n", n).Build()).Error()
			if err == nil || ctx.Err() != nil {
				return err
			}
			time.Sleep(20 * time.Millisecond)
		}
	})
}

func runThroughFailovers(t *testing.T, argv ...string) {
	c := startCluster(t)
	cmd := command(t, slices.Concat(argv, []string{c.password}, c.ports)...)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() != "stop" {
			t.Log(lines.Text())
			continue
		}
		c.stopLeader()
		fmt.Fprintln(input)
	}
	must(t, cmd.Wait())
	c.verify()
}

func TestIoredisSentinel(t *testing.T) { runThroughFailovers(t, "node", "node/sentinel.js", "ioredis") }
func TestBullMQSentinel(t *testing.T)  { runThroughFailovers(t, "node", "node/sentinel.js", "bullmq") }

func TestNodeRedisSentinel(t *testing.T) {
	runThroughFailovers(t, "node", "node/sentinel.js", "node-redis")
}

func TestRedisPySentinel(t *testing.T) {
	runThroughFailovers(t, installed(t, "PYTHON"), "-B", "python/with_sentinel.py")
}
