package console

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"

	"github.com/millrace-mq/millrace/internal/resp"
	"golang.org/x/text/encoding/charmap"
)

// text is any bytes. JSON carries each as the character of the same number, so
// that keys and values which are not UTF-8 come back as they went.
type text string

func (t text) MarshalText() ([]byte, error) { return charmap.ISO8859_1.NewDecoder().Bytes([]byte(t)) }

func (t *text) UnmarshalText(characters []byte) error {
	bytes, err := charmap.ISO8859_1.NewEncoder().Bytes(characters)
	*t = text(bytes)
	return err
}

func readJSON[T any](w http.ResponseWriter, r *http.Request, maxBytes int64, into *T) error {
	// No form can send this type, and no script on another site may.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return resp.Error("BADREQUEST the body must be application/json")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return resp.Errorf("TOOLARGE the request is over the console's limit of %d bytes", maxBytes)
	}
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return resp.Errorf("BADREQUEST %v", err)
	}
	return nil
}

func writeJSON[T any](w http.ResponseWriter, v T) error {
	body, err := json.Marshal(v)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body) // the browser has gone
	}
	return err
}

// appendReply appends a reply as JSON. An error becomes {"$error": text}, and a
// string longer than clipBytes, unless that is 0, {"$start": text, "$bytes": n}.
func appendReply(out []byte, r resp.Reply, clipBytes int) []byte {
	switch {
	case r.Kind == resp.TypeNull:
		return append(out, "null"...)
	case r.Kind == resp.TypeInt:
		return append(out, r.Text...)
	case r.Kind == resp.TypeError:
		return append(appendText(append(out, `{"$error":`...), r.Text), '}')
	case r.IsAggregate():
		return appendAggregate(out, r, clipBytes)
	case clipBytes > 0 && len(r.Text) > clipBytes:
		out = appendText(append(out, `{"$start":`...), r.Text[:clipBytes])
		return append(strconv.AppendInt(append(out, `,"$bytes":`...), int64(len(r.Text)), 10), '}')
	}
	return appendText(out, r.Text)
}

func appendAggregate(out []byte, r resp.Reply, clipBytes int) []byte {
	isMap, brackets := r.Kind == resp.TypeMap, "[]"
	if isMap {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, elem := range r.Elems {
		if i > 0 && (!isMap || i%2 == 0) {
			out = append(out, ',')
		}
		if isMap && i%2 == 0 {
			out = append(appendText(out, elem.Text), ':')
		} else {
			out = appendReply(out, elem, clipBytes)
		}
	}
	return append(out, brackets[1])
}

func appendText(out []byte, s string) []byte {
	quoted, _ := json.Marshal(text(s)) // every byte has a character
	return append(out, quoted...)
}
