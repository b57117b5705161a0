package console

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	maxCommands     = 32
	maxCommandBytes = 8 << 20
)

// needed reports whether the pages use a command. The rest stay out of a
// browser's reach, whatever its user may do.
func needed(args []string) bool {
	name := strings.ToLower(args[0])
	switch name {
	case "info", "queues", "xinfo", "xrange", "xrevrange", "xpending", "xscheduled", "xcfgget", "lrange",
		"xadd", "xschedule", "lpush", "rpush", "publish", "xack", "xnack", "xunschedule", "xcfgset", "pubsub":
		return true
	}
	if len(args) > 1 {
		switch name + " " + strings.ToLower(args[1]) {
		case "xgroup config", "xgroup create", "xgroup redrive", "client list", "slowlog get", "raft status":
			return true
		}
	}
	return false
}

// commands runs a pipeline, and answers with the array of its replies.
func (c *Console) commands(w http.ResponseWriter, r *http.Request) error {
	conn, err := c.dialSession(r) // first, so that a stranger's body is never read
	if err != nil {
		return err
	}
	defer conn.Close()
	var request struct {
		DB        int
		Commands  [][]text
		ClipBytes int
	}
	if err := readJSON(w, r, maxCommandBytes, &request); err != nil {
		return err
	}
	commands, err := admit(request.Commands)
	if err != nil {
		return err
	}
	if request.DB != 0 {
		if _, err := conn.Do("SELECT", strconv.Itoa(request.DB)); err != nil {
			return err
		}
	}
	conn.Send(commands...)
	replies := resp.Reply{Kind: resp.TypeArray, Elems: make([]resp.Reply, len(commands))}
	for i := range commands {
		if replies.Elems[i], err = conn.Read(); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(appendReply(nil, replies, request.ClipBytes)) // the browser has gone
	return nil
}

func admit(requested [][]text) (commands [][]string, _ error) {
	if len(requested) > maxCommands {
		return nil, resp.Errorf("BADREQUEST a request holds at most %d commands", maxCommands)
	}
	for _, words := range requested {
		args := make([]string, len(words))
		for i, word := range words {
			args[i] = string(word)
		}
		if len(args) == 0 || !needed(args) {
			return nil, resp.Error("DENIED the console does not run that command")
		}
		commands = append(commands, args)
	}
	return commands, nil
}
