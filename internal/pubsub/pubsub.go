// Package pubsub keeps who listens to which channels.
package pubsub

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/ds/glob"
)

// Topics maps names, of channels or of patterns, to subscribers. The zero
// value is empty.
type Topics[S comparable] struct {
	byName map[string]*Topic[S]
	// places holds each subscriber's position in each of its topics.
	places map[S]map[string]int
	// byPrefix groups topics by the text before their first wildcard, and
	// prefixLengths counts the groups, so that a channel is matched only
	// against the patterns that could fit it.
	byPrefix      map[string][]*Topic[S]
	prefixLengths []lengthCount
	// Patterns says that names are patterns, for Matching.
	Patterns bool
}

// Topic is a name and its subscribers. Callers only read it.
type Topic[S comparable] struct {
	Name        []byte
	Subscribers []S
	place       int // among the patterns with its prefix
}

type lengthCount struct{ length, count int }

// Add subscribes s to name, and reports false if it was already.
func (t *Topics[S]) Add(s S, name string) bool {
	if t.byName == nil {
		t.byName, t.places, t.byPrefix = map[string]*Topic[S]{}, map[S]map[string]int{}, map[string][]*Topic[S]{}
	}
	if _, subscribed := t.places[s][name]; subscribed {
		return false
	}
	topic := t.byName[name]
	if topic == nil {
		topic = &Topic[S]{Name: []byte(name)}
		t.byName[name] = topic
		if t.Patterns {
			prefix := literalPrefix(name)
			topic.place = len(t.byPrefix[prefix])
			t.byPrefix[prefix] = append(t.byPrefix[prefix], topic)
			t.countLength(len(prefix), 1)
		}
	}
	if t.places[s] == nil {
		t.places[s] = map[string]int{}
	}
	t.places[s][name] = len(topic.Subscribers)
	topic.Subscribers = append(topic.Subscribers, s)
	return true
}

// Remove unsubscribes s from name, and reports whether it was subscribed.
func (t *Topics[S]) Remove(s S, name string) bool {
	place, subscribed := t.places[s][name]
	if !subscribed {
		return false
	}
	topic := t.byName[name]
	last := len(topic.Subscribers) - 1
	topic.Subscribers[place] = topic.Subscribers[last]
	t.places[topic.Subscribers[place]][name] = place
	topic.Subscribers = slices.Delete(topic.Subscribers, last, last+1)
	if delete(t.places[s], name); len(t.places[s]) == 0 {
		delete(t.places, s)
	}
	if last > 0 {
		return true
	}
	if delete(t.byName, name); t.Patterns {
		prefix := literalPrefix(name)
		group := t.byPrefix[prefix]
		moved := group[len(group)-1]
		group[topic.place], moved.place = moved, topic.place
		if t.byPrefix[prefix] = slices.Delete(group, len(group)-1, len(group)); len(group) == 1 {
			delete(t.byPrefix, prefix)
		}
		t.countLength(len(prefix), -1)
	}
	return true
}

func literalPrefix(pattern string) string {
	if i := strings.IndexAny(pattern, `*?[\`); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

func (t *Topics[S]) countLength(length, delta int) {
	i, found := slices.BinarySearchFunc(t.prefixLengths, length, func(c lengthCount, n int) int { return c.length - n })
	if !found {
		t.prefixLengths = slices.Insert(t.prefixLengths, i, lengthCount{length: length})
	}
	if t.prefixLengths[i].count += delta; t.prefixLengths[i].count == 0 {
		t.prefixLengths = slices.Delete(t.prefixLengths, i, i+1)
	}
}

// Len returns the number of names that have a subscriber.
func (t *Topics[S]) Len() int { return len(t.byName) }

// Names yields the names that have a subscriber.
func (t *Topics[S]) Names() iter.Seq[string] { return maps.Keys(t.byName) }

// Count returns the number of names that s is subscribed to.
func (t *Topics[S]) Count(s S) int { return len(t.places[s]) }

// Of returns the names that s is subscribed to, in order.
func (t *Topics[S]) Of(s S) []string { return slices.Sorted(maps.Keys(t.places[s])) }

// Subscribers returns a view of those subscribed to exactly this name.
func (t *Topics[S]) Subscribers(name []byte) []S {
	if topic := t.byName[string(name)]; topic != nil {
		return topic.Subscribers
	}
	return nil
}

// Matching yields the patterns that channel matches.
func (t *Topics[S]) Matching(channel []byte) iter.Seq[*Topic[S]] {
	return func(yield func(*Topic[S]) bool) {
		for _, c := range t.prefixLengths {
			if c.length > len(channel) {
				return
			}
			for _, topic := range t.byPrefix[string(channel[:c.length])] {
				if glob.Match(topic.Name, channel) && !yield(topic) {
					return
				}
			}
		}
	}
}
