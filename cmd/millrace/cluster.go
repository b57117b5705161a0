package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const clusterUsage = `Run a cluster of three nodes on this machine, to try it or to develop against.

Usage:
  millrace cluster [--port 7001] [--dir millrace-cluster] [--http PORT]

The nodes serve clients on 127.0.0.1, at --port and the next two ports, and each other at
100 above those. --http does the same for their consoles. Data and logs stay in --dir.
A node that is killed is started again. Ctrl-C stops them all.
`

const (
	localNodes   = 3
	peerPortGap  = 100
	restartAfter = 5 * time.Second
)

// localCluster runs each node as a process, so that one can be killed.
type localCluster struct {
	program, dir   string
	port, httpPort int

	mu     sync.Mutex
	pids   [localNodes]int
	led    map[int]bool // the nodes that have had a leader
	leader int
}

func runCluster(args []string) (err error) {
	c := &localCluster{led: map[int]bool{}}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&c.port, "port", 7001, "")
	flags.IntVar(&c.httpPort, "http", 0, "")
	flags.StringVar(&c.dir, "dir", "millrace-cluster", "")
	const lastPort = 1<<16 - peerPortGap - localNodes
	switch err := flags.Parse(args); {
	case err != nil:
		return fmt.Errorf("%w; see millrace help cluster", err)
	case flags.NArg() > 0:
		return fmt.Errorf("%q is no flag; see millrace help cluster", flags.Arg(0))
	case c.port < 1 || c.port > lastPort:
		return fmt.Errorf("--port must be from 1 to %d", lastPort)
	}
	c.program, err = os.Executable()
	if err = cmp.Or(err, os.MkdirAll(c.dir, 0o700)); err != nil {
		return err
	}

	signal.Ignore(syscall.SIGPIPE) // the nodes must not outlive this process
	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var nodes sync.WaitGroup
	var failures [localNodes]error
	for i := range localNodes {
		nodes.Go(func() {
			if failures[i] = c.keepRunning(signalled, i+1); failures[i] != nil {
				stop()
			}
		})
	}
	nodes.Wait()
	return cmp.Or(failures[:]...)
}

// keepRunning returns once the node has stopped. It reports an error only for one
// that could not start, which is the end of them all.
func (c *localCluster) keepRunning(ctx context.Context, id int) error {
	for {
		lastWords, err := c.run(ctx, id)
		var exit *exec.ExitError
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.As(err, &exit) && !exit.Exited():
			fmt.Printf("node %d was killed, and starts again in %v\n", id, restartAfter)
		case err != nil && !c.hasBeenLed(id):
			return fmt.Errorf("node %d: %s", id, cmp.Or(strings.TrimPrefix(lastWords, "millrace: "), err.Error()))
		default:
			fmt.Printf("node %d has stopped: %s\n", id, lastWords)
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(restartAfter):
		}
	}
}

func (c *localCluster) flags(id int) []string {
	var peers []string
	for i := range localNodes {
		peers = append(peers, fmt.Sprintf("%d=127.0.0.1:%d", i+1, c.port+peerPortGap+i))
	}
	flags := []string{"--port", strconv.Itoa(c.port + id - 1), "--dir", c.folder(id), "--raft-id", strconv.Itoa(id), "--raft-peers", strings.Join(peers, ",")}
	if c.httpPort != 0 {
		flags = append(flags, "--http", strconv.Itoa(c.httpPort+id-1))
	}
	return flags
}

func (c *localCluster) folder(id int) string { return filepath.Join(c.dir, fmt.Sprint("node", id)) }

// run runs one process, and reads its log on the way to a file.
func (c *localCluster) run(ctx context.Context, id int) (lastLine string, err error) {
	log, err := os.OpenFile(c.folder(id)+".log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	defer log.Close() //nolint:errcheck // The node's outcome matters, and not its log's.
	node := exec.CommandContext(ctx, c.program, c.flags(id)...)
	node.Cancel = func() error { return node.Process.Signal(syscall.SIGTERM) }
	// Ctrl-C must not reach it as well, since a second signal ends it at once.
	node.SysProcAttr, node.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 30*time.Second
	said, err := node.StderrPipe()
	if err == nil {
		err = node.Start()
	}
	if err != nil {
		return "", err
	}
	c.noteStart(id, node.Process.Pid)
	for lines := bufio.NewScanner(said); lines.Scan(); {
		lastLine = lines.Text()
		fmt.Fprintln(log, lastLine)
		var leader int
		_, details, _ := strings.Cut(lastLine, "has a new leader")
		if _, err := fmt.Sscanf(details, `" id=%d`, &leader); err == nil && ctx.Err() == nil {
			c.noteLeader(id, leader)
		}
	}
	return lastLine, node.Wait()
}

func (c *localCluster) hasBeenLed(id int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.led[id]
}

func (c *localCluster) noteStart(id, pid int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pids[id-1] != 0 {
		fmt.Printf("node %d is back, as process %d\n", id, pid)
	}
	c.pids[id-1] = pid
}

func (c *localCluster) noteLeader(witness, leader int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	starting := len(c.led) < localNodes
	c.led[witness] = true
	switch {
	case starting && len(c.led) == localNodes:
		c.leader = leader
		c.welcome()
	case !starting && witness == leader && leader != c.leader:
		c.leader = leader
		fmt.Printf("node %d now leads, on port %d\n", leader, c.port+leader-1)
	}
}

func (c *localCluster) welcome() {
	var text strings.Builder
	fmt.Fprintf(&text, "A cluster is up, with its data and logs in %s.\n\n", c.dir)
	for i, pid := range c.pids {
		fmt.Fprintf(&text, "  node %d  127.0.0.1:%d  process %d", i+1, c.port+i, pid)
		if c.httpPort != 0 {
			fmt.Fprintf(&text, "  http://127.0.0.1:%d", c.httpPort+i)
		}
		if i+1 == c.leader {
			text.WriteString("  leader")
		}
		text.WriteString("\n")
	}
	at := (c.leader - 1) % localNodes // a node that was added by hand may lead
	fmt.Fprintf(&text, `
Give these addresses to a client as its Sentinels, with the master name mymaster. Or try:

  millrace cli -p %d XADD jobs '*' task hello
  kill -9 %d
  millrace cli -p %d XRANGE jobs - +
  millrace cli -p %[3]d SENTINEL get-master-addr-by-name mymaster

Ctrl-C stops all three.
`, c.port+at, c.pids[at], c.port+(at+1)%localNodes)
	fmt.Print(text.String())
}
