package engine

import (
	"bytes"
	"fmt"

	"github.com/millrace-mq/millrace/internal/config"
)

// Event publishes a keyspace notification on each channel that is switched on.
func (o *observer) Event(db int, event string, key []byte, fields [][]byte) {
	if o.topics[channels].Len()+o.topics[patterns].Len() == 0 {
		return
	}
	send := func(channel config.Events, prefix string, subject, message []byte) {
		if o.tx.Config.Events&channel != 0 {
			o.Published(fmt.Appendf(nil, "__%s@%d__:%s", prefix, db, subject), message, false)
		}
	}
	send(config.EventKeyspace, "keyspace", key, []byte(event))
	send(config.EventKeyevent, "keyevent", []byte(event), key)
	if len(fields) == 0 {
		return
	}
	var list []byte
	for _, field := range fields {
		list = fmt.Appendf(list, ",%d:%s", len(field), field)
	}
	list = list[1:]
	send(config.EventSubkeyspace, "subkeyspace", key, fmt.Appendf(nil, "%s|%s", event, list))
	send(config.EventSubkeyevent, "subkeyevent", []byte(event), fmt.Appendf(nil, "%d:%s|%s", len(key), key, list))
	if !bytes.ContainsRune(key, '\n') { // it could not be told from the field
		for _, field := range fields {
			send(config.EventSubkeyspaceItem, "subkeyspaceitem", fmt.Appendf(nil, "%s\n%s", key, field), []byte(event))
		}
	}
	send(config.EventSubkeyspaceEvent, "subkeyspaceevent", fmt.Appendf(nil, "%s|%s", event, key), list)
}
