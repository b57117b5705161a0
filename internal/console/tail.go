package console

import (
	"net/http"
	"time"

	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	// A tail ends after tailTimeout, so that its user has to sign in again, or
	// after tailMessages in one second. The page then opens another, a second
	// later, so it sees a busy channel in samples that cost publishers little.
	tailTimeout  = 10 * time.Minute
	tailMessages = 200

	tailClipBytes = 16 << 10
)

// tail subscribes, and writes each of the server's pushes as a line of JSON.
func (c *Console) tail(w http.ResponseWriter, r *http.Request) error {
	conn, err := c.dialSession(r)
	if err != nil {
		return err
	}
	defer conn.Close()
	var request struct {
		Channel text
		Kind    string
	}
	if err := readJSON(w, r, tailClipBytes, &request); err != nil {
		return err
	}
	subscribe := map[string]string{"channel": "SUBSCRIBE", "pattern": "PSUBSCRIBE", "shard": "SSUBSCRIBE"}[request.Kind]
	if subscribe == "" {
		return resp.Error("BADREQUEST the kind must be channel, pattern or shard")
	}
	push, err := conn.Do(subscribe, string(request.Channel))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	out, second, left := http.NewResponseController(w), time.Now(), tailMessages
	_ = out.SetWriteDeadline(second.Add(tailTimeout + time.Second)) // the server supports it
	for ; err == nil && left >= 0; left-- {
		if time.Since(second) > time.Second {
			second, left = time.Now(), tailMessages
		}
		_, _ = w.Write(append(appendReply(nil, push, tailClipBytes), '\n')) // Flush fails too
		if err = out.Flush(); err == nil && left > 0 {
			push, err = conn.Read()
		}
	}
	if err == nil {
		_, _ = w.Write([]byte(`["sampled"]` + "\n"))
	}
	return nil
}
