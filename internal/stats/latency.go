package stats

// Spike is the worst delay of one kind within a second.
type Spike struct{ UnixSeconds, Millis int64 }

// Spikes is the recent history of one kind of delay.
type Spikes struct {
	// Recent holds the oldest first.
	Recent    []Spike
	MaxMillis int64
}

// Latency holds the delays by the name of their event.
type Latency map[string]Spikes

// Add records a delay.
func (l Latency) Add(event string, s Spike) {
	const history = 160
	h := l[event]
	if last := len(h.Recent) - 1; last >= 0 && h.Recent[last].UnixSeconds == s.UnixSeconds {
		h.Recent[last].Millis = max(h.Recent[last].Millis, s.Millis)
	} else {
		h.Recent = append(h.Recent[max(0, len(h.Recent)-history+1):], s)
	}
	h.MaxMillis = max(h.MaxMillis, s.Millis)
	l[event] = h
}
