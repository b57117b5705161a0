package config

import (
	"errors"
	"strings"
)

// Events is a set of classes of keyspace notification, and of the channels
// that carry them.
type Events uint32

// Each bit stands for the letter at its position in eventLetters.
const (
	EventGeneric Events = 1 << iota
	EventString
	EventList
	EventSet
	EventHash
	EventZSet
	EventExpired
	EventEvicted
	EventStream
	eventModule
	eventArray
	EventNew
	EventOverwritten
	EventTypeChanged
	EventKeyspace
	EventKeyevent
	EventMiss
	EventSubkeyspace
	EventSubkeyevent
	EventSubkeyspaceItem
	EventSubkeyspaceEvent

	// EventChannels holds the bits that choose channels: with none, nothing is sent.
	EventChannels = EventKeyspace | EventKeyevent | EventSubkeyspace | EventSubkeyevent | EventSubkeyspaceItem | EventSubkeyspaceEvent

	eventLetters = "g$lshzxetdanocKEmSTIV"
	eventsOfA    = EventNew - 1
)

func (e *Events) String() string {
	var letters []byte
	rest := *e
	if rest&eventsOfA == eventsOfA {
		letters, rest = []byte{'A'}, rest&^eventsOfA
	}
	for bit := range len(eventLetters) {
		if rest&(1<<bit) != 0 {
			letters = append(letters, eventLetters[bit])
		}
	}
	return string(letters)
}

func (e *Events) set(letters string) error {
	*e = 0
	for _, letter := range letters {
		switch bit := strings.IndexRune(eventLetters, letter); {
		case letter == 'A':
			*e |= eventsOfA
		case bit >= 0:
			*e |= 1 << bit
		default:
			return errors.New("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.")
		}
	}
	return nil
}
