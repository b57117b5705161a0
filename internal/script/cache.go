package script

import "container/list"

// script is a compiled script in the cache.
type script struct {
	program
	source  string
	shelf   *shelf
	element *list.Element
}

// cache holds compiled scripts. EVAL finds one by its source, which is far
// quicker to hash for a map than with SHA-1.
type cache struct {
	byDigest, bySource map[string]*script
	// A script that leaves evaluated is gone. One that leaves loaded is
	// compiled again when it is next called.
	evaluated, loaded *shelf
}

// shelf is a bounded list of scripts, the most recently used first.
type shelf struct {
	list.List
	bytes int
	limit int
}

const maxShelfBytes = 64 << 20

func newCache() cache {
	return cache{
		byDigest: map[string]*script{}, bySource: map[string]*script{},
		evaluated: &shelf{limit: 500}, loaded: &shelf{limit: 5000},
	}
}

func (c *cache) add(s *script, to *shelf) {
	for to.Len() >= to.limit || to.Len() > 0 && to.bytes+len(s.source) > maxShelfBytes {
		c.remove(to.Back().Value.(*script))
	}
	s.shelf, s.element = to, to.PushFront(s)
	to.bytes += len(s.source)
	c.byDigest[s.name], c.bySource[s.source] = s, s
}

func (c *cache) remove(s *script) {
	s.shelf.Remove(s.element)
	s.shelf.bytes -= len(s.source)
	delete(c.byDigest, s.name)
	delete(c.bySource, s.source)
}

// use marks s as just used.
func (s *script) use() *program {
	s.shelf.MoveToFront(s.element)
	return &s.program
}
