package test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
)

var record = flag.Bool("record", false, "rewrite the transcripts' replies from Redis")

func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("../testdata/transcripts/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no transcripts: ", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			file := readTranscript(t, path)
			// Cases mostly sleep, so run more at once than t.Parallel would.
			var cases sync.WaitGroup
			slots := make(chan struct{}, 8)
			for _, c := range file.cases {
				slots <- struct{}{}
				cases.Go(func() {
					defer func() { <-slots }()
					if *record {
						t.Run(c.name, c.record)
					} else {
						t.Run(c.name, c.check)
					}
				})
			}
			cases.Wait()
			if *record {
				file.save(t)
			}
		})
	}
}

// transcript is a file in the notation of testdata/transcripts/README.md.
type transcript struct {
	path  string
	lines []*transcriptLine
	cases []*transcriptCase
}

type transcriptCase struct {
	name     string
	ours     bool // Redis cannot give its replies
	commands []*transcriptLine
}

// transcriptLine is a comment, or a command along with its reply.
type transcriptLine struct {
	text, place string
	conn        string
	args        []string
	want        string
}

func readTranscript(t *testing.T, path string) *transcript {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	file := &transcript{path: path}
	var current *transcriptCase
	var heading string // the first comment since a blank line or a command
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	for i, text := range lines {
		line := &transcriptLine{text: text, place: fmt.Sprintf("%s:%d", filepath.Base(path), i+1)}
		switch {
		case strings.TrimSpace(text) == "":
			heading, current = "", nil
		case text[0] == '#':
			heading += text
		case strings.HasPrefix(text, "  ") && current != nil:
			current.commands[len(current.commands)-1].want = text[2:]
			continue
		default:
			if name, _, ok := strings.Cut(heading, ": "); ok && strings.Count(name, " ") == 1 {
				ours := strings.Contains(lines[0]+heading, "(ours)") || strings.Contains(heading, "Redis 8.8 is wrong")
				current = &transcriptCase{name: name[2:], ours: ours}
				file.cases = append(file.cases, current)
			}
			heading = ""
			conn, command, _ := strings.Cut(text, "> ")
			line.conn = conn
			if line.args, err = servertest.ParseCommand(command); err != nil {
				t.Fatalf("%s: %v", line.place, err)
			} else if current == nil {
				t.Fatalf(`%s: a case must start with "# its-name: What it shows."`, line.place)
			}
			current.commands = append(current.commands, line)
		}
		file.lines = append(file.lines, line)
	}
	return file
}

func (file *transcript) save(t *testing.T) {
	var text []byte
	for _, line := range file.lines {
		text = fmt.Appendln(text, line.text)
		if line.want != "" {
			text = fmt.Appendln(text, " ", line.want)
		}
	}
	if err := os.WriteFile(file.path, text, 0o644); err != nil {
		t.Fatal(err)
	}
}

func (c *transcriptCase) check(t *testing.T) {
	run := func(name string, settings []string) bool {
		return t.Run(name, func(t *testing.T) {
			c.play(t, servertest.Start(t, servertest.Options{Settings: settings}), func(line *transcriptLine, got servertest.Reply) {
				t.Fatalf("%s: %s\n got %s\nwant %s", line.place, line.text, got, line.want)
			})
		})
	}
	if run("default", nil) {
		run("tiny-chunks", servertest.TinyChunks())
	}
}

func (c *transcriptCase) record(t *testing.T) {
	if c.ours {
		return
	}
	redis := servertest.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	c.play(t, redis, func(line *transcriptLine, got servertest.Reply) {
		if got.Kind == servertest.Broken && got.Text != "EOF" {
			t.Fatalf("%s: %s: %s", line.place, line.text, got.Text)
		}
		line.want = got.String()
	})
}

func (c *transcriptCase) play(t *testing.T, server servertest.Server, mismatch func(*transcriptLine, servertest.Reply)) {
	conns := newConnections(server)
	for _, line := range c.commands {
		args := line.args
		switch args[0] {
		case "SLEEP":
			time.Sleep(milliseconds(t, args[1]))
		case "BLOCKED":
			awaitInfo(t, conns.get("onlooker"), "blocked_clients", args[1])
		case "RESTART":
			server.Restart()
			conns.closeAll()
		case "CLOSE":
			conns.close(line.conn)
		case "&":
			conns.get(line.conn).Send(args[1:])
		default:
			if got := exchange(conns.get(line.conn), args); !got.Matches(line.want) {
				mismatch(line, got)
			}
			continue
		}
		if line.want != "" {
			t.Fatalf("%s: %s has no reply", line.place, line.text)
		}
	}
}

func exchange(c *servertest.Client, args []string) servertest.Reply {
	switch {
	case slices.Equal(args, []string{"<"}):
		return c.Read()
	case args[0] == "RAW":
		c.SendRaw(args[1])
		return c.Read()
	case args[0] == "~" || args[0] == "~~":
		r := exchange(c, args[1:])
		r.Sort(len(args[0]))
		return r
	}
	return c.Do(args...)
}

func milliseconds(t *testing.T, text string) time.Duration {
	d, err := time.ParseDuration(text + "ms")
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// connections dials a server on the first use of each name.
type connections struct {
	server servertest.Server
	open   map[string]*servertest.Client
}

func newConnections(server servertest.Server) connections {
	return connections{server, map[string]*servertest.Client{}}
}

func (cs connections) get(name string) *servertest.Client {
	if cs.open[name] == nil {
		cs.open[name] = cs.server.Dial()
		if strings.HasSuffix(name, "3") {
			cs.open[name].Must("HELLO", "3")
		}
	}
	return cs.open[name]
}

func (cs connections) close(name string) {
	if c := cs.open[name]; c != nil {
		c.Close()
		delete(cs.open, name)
	}
}

func (cs connections) closeAll() {
	for name := range cs.open {
		cs.close(name)
	}
}
