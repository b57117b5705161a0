package pubsub_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-mq/millrace/internal/ds/glob"
	"github.com/millrace-mq/millrace/internal/pubsub"
)

func TestMatchingAgreesWithTryingEveryPattern(t *testing.T) {
	type subscription struct {
		subscriber int
		pattern    string
	}
	r := rand.New(rand.NewPCG(1, 2))
	word := func(parts ...string) (s string) {
		for range r.IntN(4) {
			s += parts[r.IntN(len(parts))]
		}
		return s
	}
	topics, model := pubsub.Topics[int]{Patterns: true}, map[subscription]bool{}
	for step := range 3000 {
		s := subscription{r.IntN(4), word("a", "b", "*", "?", "[ab]", `\*`)}
		if r.IntN(3) == 0 {
			topics.Add(s.subscriber, s.pattern)
			model[s] = true
		} else {
			topics.Remove(s.subscriber, s.pattern)
			delete(model, s)
		}

		channel := []byte(word("a", "b", "*"))
		var got, want []string
		for topic := range topics.Matching(channel) {
			for _, subscriber := range topic.Subscribers {
				got = append(got, fmt.Sprint(subscription{subscriber, string(topic.Name)}))
			}
		}
		held := 0
		for m := range model {
			if glob.Match([]byte(m.pattern), channel) {
				want = append(want, fmt.Sprint(m))
			}
			if m.subscriber == s.subscriber {
				held++
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) || topics.Count(s.subscriber) != held {
			t.Fatalf("step %d, channel %q: got %q, want %q", step, channel, got, want)
		}
	}
}
