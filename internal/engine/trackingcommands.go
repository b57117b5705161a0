package engine

import (
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (e *Engine) clientTracking(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	next, err := e.parseTracking(args[3:])
	switch {
	case err != nil:
		return err
	case command.Is(args[2], "off"):
		e.stopTracking(e.current)
	case !command.Is(args[2], "on"):
		return command.ErrSyntax
	default:
		if err := e.current.tracking.checkChange(&next); err != nil {
			return err
		}
		e.startTracking(e.current, next)
	}
	w.OK()
	return nil
}

func (e *Engine) parseTracking(options [][]byte) (t clientTracking, err error) {
	switches := map[string]*bool{"bcast": &t.broadcast, "optin": &t.optIn, "optout": &t.optOut, "noloop": &t.noLoop}
	for i := 0; i < len(options); i++ {
		switch name, more := strings.ToLower(string(options[i])), i+1 < len(options); {
		case switches[name] != nil:
			*switches[name] = true
		case name == "prefix" && more:
			i++
			t.prefixes = append(t.prefixes, string(options[i]))
		case name != "redirect" || !more:
			return t, command.ErrSyntax
		case t.redirect != 0:
			return t, resp.Error("ERR A client can only redirect to a single other client")
		default:
			i++
			if t.redirect, err = command.Int(options[i]); err != nil {
				return t, err
			}
			if e.clients[t.redirect] == nil {
				return t, resp.Error("ERR The client ID you want redirect to does not exist")
			}
		}
	}
	return t, nil
}

func (t *clientTracking) checkChange(next *clientTracking) error {
	const disableFirst = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case !next.broadcast && len(next.prefixes) > 0:
		return resp.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case t.on && t.broadcast != next.broadcast:
		return resp.Error("ERR You can't switch BCAST mode on/off" + disableFirst)
	case next.broadcast && (next.optIn || next.optOut):
		return resp.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case next.optIn && next.optOut:
		return resp.Error("ERR You can't use both OPTIN and OPTOUT")
	case next.optIn && t.optOut || next.optOut && t.optIn:
		return resp.Error("ERR You can't switch OPTIN/OPTOUT mode" + disableFirst)
	}
	suspects := overlapping(slices.Concat(t.prefixes, next.prefixes))
	for i, prefix := range next.prefixes {
		if !suspects[prefix] {
			continue
		}
		for j, other := range slices.Concat(t.prefixes, next.prefixes[i+1:]) {
			if strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) {
				which := "another provided"
				if j < len(t.prefixes) {
					which = "an existing"
				}
				return resp.Errorf("ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap.",
					prefix, which, other)
			}
		}
	}
	return nil
}

// overlapping finds the prefixes that begin another or with another, without
// comparing every pair.
func overlapping(prefixes []string) map[string]bool {
	slices.Sort(prefixes)
	found, root := map[string]bool{}, 0
	for i := 1; i < len(prefixes); i++ {
		if strings.HasPrefix(prefixes[i], prefixes[root]) {
			found[prefixes[root]], found[prefixes[i]] = true, true
		} else {
			root = i
		}
	}
	return found
}

func (e *Engine) clientCaching(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	switch t, yes, no := &e.current.tracking, command.Is(args[2], "yes"), command.Is(args[2], "no"); {
	case !t.on:
		return resp.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case yes && !t.optIn:
		return resp.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case no && !t.optOut:
		return resp.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	case !yes && !no:
		return command.ErrSyntax
	default:
		t.chosen, t.justChose = true, true
	}
	w.OK()
	return nil
}

// redirectID is -1 without tracking, and 0 without a redirection.
func (t *clientTracking) redirectID() int64 {
	if !t.on {
		return -1
	}
	return t.redirect
}

func (e *Engine) clientGetRedirect(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Int(e.current.tracking.redirectID())
	return nil
}

func (e *Engine) clientTrackingInfo(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	t := &e.current.tracking
	flags := namesOf(flag{t.on, "on"}, flag{!t.on, "off"}, flag{t.broadcast, "bcast"},
		flag{t.optIn, "optin"}, flag{t.optIn && t.chosen, "caching-yes"},
		flag{t.optOut, "optout"}, flag{t.optOut && t.chosen, "caching-no"},
		flag{t.noLoop, "noloop"}, flag{t.redirectBroken, "broken_redirect"})
	w.Map(3)
	w.BulkString("flags")
	w.Set(len(flags))
	for _, name := range flags {
		w.BulkString(name)
	}
	w.BulkString("redirect")
	w.Int(t.redirectID())
	w.BulkString("prefixes")
	w.BulkStrings(t.prefixes...)
	return nil
}
