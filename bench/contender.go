//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A contender is a server and the way to run it.
type contender struct {
	name    string
	peer    bool
	durable bool
	argv    []string

	start    func(*server) error
	producer func(*load) (*sender, error)
	verify   func(s *server, w *workload, ops int) error
}

const serverNames = `millrace, millrace-off, millrace-embedded, millrace-cluster, nats, answerer, answerer-off, and redis or valkey,
then -off for no persistence or -replicated for two replicas and WAIT, then -threads for io-threads`

func newContender(name string, o *options) (c *contender, err error) {
	product, variant, _ := strings.Cut(name, "-")
	c = &contender{
		name: name, peer: product != "millrace", durable: !strings.HasPrefix(variant, "off"),
		start: (*server).startAlone, producer: (*load).respProducer, verify: (*server).checkReplies,
	}
	var path string
	switch name {
	case "millrace", "millrace-off":
		path, err = millracePath(o)
	case "millrace-cluster":
		path, err = millracePath(o)
		c.start = (*server).startCluster
	case "millrace-embedded":
		path, err = os.Executable()
		c.argv = []string{hostEmbedded}
	case "answerer", "answerer-off":
		path, err = os.Executable()
		c.argv, c.start, c.verify = []string{hostAnswerer}, (*server).startAnswerer, (*server).checkNothing
	case "nats":
		path, err = peerPath(product, o.nats)
		c.start, c.producer, c.verify = (*server).startNATS, (*load).natsProducer, (*server).checkNATS
	default:
		path, err = c.configurePeer(product, o)
	}
	if c.argv = append([]string{path}, c.argv...); !c.durable {
		c.argv = append(c.argv, "--appendonly", "no", "--save", "")
	}
	if !c.peer {
		c.argv = append(c.argv, strings.Fields(o.millraceFlags)...)
	}
	return c, err
}

// configurePeer sets up Redis or Valkey, and returns its path.
func (c *contender) configurePeer(product string, o *options) (string, error) {
	variant, threaded := strings.CutSuffix(strings.TrimPrefix(c.name, product), "-threads")
	path, known := map[string]string{"redis": o.redis, "valkey": o.valkey}[product]
	if !known || variant != "" && variant != "-off" && variant != "-replicated" {
		return "", fmt.Errorf("unknown server %q: choose from %s", c.name, serverNames)
	}
	if c.argv = []string{"--maxclients", "20000"}; c.durable {
		c.argv = append(c.argv, "--appendonly", "yes", "--appendfsync", "always", "--save", "")
	}
	if threaded {
		c.argv = append(c.argv, "--io-threads", strconv.Itoa(o.ioThreads))
	}
	if variant == "-replicated" {
		c.start, c.producer = (*server).startReplicated, (*load).waitingProducer
	}
	return peerPath(product, path)
}

func peerPath(product, given string) (string, error) {
	path, err := exec.LookPath(given)
	if err != nil {
		return "", fmt.Errorf("%w: name it with -%s, or leave it out of -servers", err, product)
	}
	return path, nil
}

// millracePath builds millrace, once, unless -millrace names it.
func millracePath(o *options) (string, error) {
	if o.millrace == "" {
		o.millrace = filepath.Join(o.dir, "millrace")
		if out, err := exec.Command("go", "build", "-o", o.millrace, "github.com/millrace-mq/millrace/cmd/millrace").CombinedOutput(); err != nil {
			return "", fmt.Errorf("building millrace: %w\n%s", err, out)
		}
	}
	return exec.LookPath(o.millrace)
}

// running is the server at -addr.
func running(addr string) *contender {
	return &contender{name: addr, start: (*server).adopt, producer: (*load).respProducer, verify: (*server).checkReplies}
}
