package dict

import "bytes"

// earlier returns the earlier of two deadlines, where 0 is none.
func earlier(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// Expiring returns the number of entries that have a deadline.
func (d *Dict[R]) Expiring() int {
	if d.table != nil {
		return d.table.expiring
	}
	return int(d.only.expiring)
}

// SetDeadline sets key's deadline, or clears it with 0, and reports whether key exists.
func (d *Dict[R]) SetDeadline(key []byte, deadlineMs int64) bool {
	e, ok := d.Get(key)
	if ok && e.DeadlineMs != deadlineMs {
		d.put(key, len(e.Value), deadlineMs, e.Ref)
	}
	return ok
}

// NextDeadline returns a lower bound on the earliest deadline, or 0 if there is none.
func (d *Dict[R]) NextDeadline() int64 {
	switch {
	case d.Expiring() == 0:
		return 0
	case d.table != nil:
		return d.table.deadlineMs
	}
	return d.only.deadlineMs
}

// maxSweptPages bounds a call of Expired that finds little, as when every
// deadline has been put off. A greater limit raises it.
const maxSweptPages = 256

// Expired returns copies of up to limit keys whose deadline is nowMs or
// earlier. The caller must delete them, as they may not be reported again, and
// call again until NextDeadline is past nowMs or 0. Expired counts as a change.
func (d *Dict[R]) Expired(nowMs int64, limit int) (keys [][]byte) {
	if next := d.NextDeadline(); next == 0 || next > nowMs || limit <= 0 {
		return nil
	}
	t := d.table
	if t == nil {
		return d.only.expired(nil, nowMs, limit)
	}
	var next int64
	swept := 0
	for range t.pages {
		if t.sweep >= len(t.pages) {
			t.sweep = 0
		}
		p := &t.pages[t.sweep]
		if p.deadlineMs != 0 && p.deadlineMs <= nowMs {
			keys = p.expired(keys, nowMs, limit)
			if swept++; len(keys) == limit || swept == max(limit, maxSweptPages) {
				return keys
			}
		}
		next = earlier(next, p.deadlineMs)
		t.sweep++
	}
	t.deadlineMs = next
	return keys
}

// expired appends due keys until there are limit, and tightens the page's
// bound if it got to the end.
func (p *page[R]) expired(keys [][]byte, nowMs int64, limit int) [][]byte {
	var next int64
	for at, h := range p.records {
		deadlineMs := p.deadline(at, h)
		if deadlineMs == 0 || deadlineMs > nowMs {
			next = earlier(next, deadlineMs)
		} else if keys = append(keys, bytes.Clone(p.key(at))); len(keys) == limit {
			return keys
		}
	}
	p.deadlineMs = next
	return keys
}
