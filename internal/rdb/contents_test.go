package rdb

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// contents is a Sink that keeps everything.
type contents struct {
	functions []string
	aux       []string
	values    []*value
}

type value struct {
	key      Key
	elements []Element
	entries  []entry
	stream   *Stream
}

type entry struct {
	id     ID
	fields [][]byte
}

func (c *contents) last() *value { return c.values[len(c.values)-1] }

func (c *contents) Aux(name, value []byte) error {
	c.aux = append(c.aux, fmt.Sprintf("%s=%s", name, value))
	return nil
}

func (c *contents) Function(source []byte) error {
	c.functions = append(c.functions, string(source))
	return nil
}

func (c *contents) Key(k Key) error {
	k.Name = bytes.Clone(k.Name)
	c.values = append(c.values, &value{key: k})
	return nil
}

func (c *contents) Element(e Element) error {
	e.Data, e.Value = bytes.Clone(e.Data), bytes.Clone(e.Value)
	c.last().elements = append(c.last().elements, e)
	return nil
}

func (c *contents) Entry(id ID, fields [][]byte) error {
	e := entry{id: id}
	for _, f := range fields {
		e.fields = append(e.fields, bytes.Clone(f))
	}
	c.last().entries = append(c.last().entries, e)
	return nil
}

func (c *contents) Stream(s *Stream) error {
	c.last().stream = s
	return nil
}

// text describes each value by its database and name.
func (c *contents) text() map[string]string {
	m := map[string]string{}
	for _, v := range c.values {
		m[fmt.Sprintf("%d/%s", v.key.DB, v.key.Name)] = v.String()
	}
	return m
}

func (v *value) String() string {
	var parts []string
	for _, e := range v.elements {
		s := string(e.Data)
		switch v.key.Type {
		case TypeHash:
			s += "=" + string(e.Value)
		case TypeSortedSet:
			s += fmt.Sprint("=", e.Score)
		}
		parts = append(parts, s+deadline(e.ExpireAtMs))
	}
	if v.key.Type != TypeList {
		slices.Sort(parts)
	}
	for _, e := range v.entries {
		parts = append(parts, fmt.Sprintf("%v%s", e.id, e.fields))
	}
	if s := v.stream; s != nil {
		parts = append(parts, fmt.Sprintf("last=%v deleted=%v added=%d", s.LastID, s.MaxDeletedID, s.EntriesAdded))
		for _, g := range s.Groups {
			parts = append(parts, fmt.Sprintf("group %s %v read=%d %v", g.Name, g.LastID, g.EntriesRead, slices.Collect(g.Pending.All)))
			for _, c := range g.Consumers {
				parts = append(parts, fmt.Sprint(c.Name, slices.Collect(c.Pending.All)))
			}
			if g.Released.Len > 0 {
				parts = append(parts, fmt.Sprint("nacked", slices.Collect(g.Released.All)))
			}
		}
		if v.shape().Features&HasIDMP != 0 {
			parts = append(parts, fmt.Sprint(*s.IDMP))
		}
	}
	kind := [...]string{"string", "list", "set", "zset", "hash", "stream"}[v.key.Type]
	return kind + deadline(v.key.ExpireAtMs) + " " + strings.Join(parts, ",")
}

func deadline(ms int64) string {
	if ms == 0 {
		return ""
	}
	return fmt.Sprint("@", ms)
}

func (v *value) shape() Shape {
	s := Shape{Len: len(v.elements) + len(v.entries)}
	if slices.ContainsFunc(v.elements, func(e Element) bool { return e.ExpireAtMs != 0 }) {
		s.Features |= HasFieldExpiry
	}
	for _, e := range v.entries {
		s.Bytes += int64(len(bytes.Join(e.fields, nil)))
	}
	if v.stream != nil {
		if m := v.stream.IDMP; m != nil && (m.MaxSize != 100 || len(m.Producers) > 0) {
			s.Features |= HasIDMP
		}
		if slices.ContainsFunc(v.stream.Groups, func(g Group) bool { return g.Released.Len > 0 }) {
			s.Features |= HasReleased
		}
	}
	return s
}

func (v *value) write(w *Writer, s Shape) {
	w.Key(v.key, s)
	for _, e := range v.elements {
		w.Element(e)
	}
	for _, e := range v.entries {
		w.Entry(e.id, e.fields)
	}
	if v.stream != nil {
		w.Stream(v.stream)
	}
}

func (c *contents) file(d Dialect) ([]byte, error) {
	var features Features
	for _, v := range c.values {
		features |= v.shape().Features
	}
	var out bytes.Buffer
	w := NewWriter(&out, d, features)
	for _, source := range c.functions {
		w.Function([]byte(source))
	}
	for _, v := range c.values {
		v.write(w, v.shape())
	}
	err := w.Close()
	return out.Bytes(), err
}

func readFile(file []byte) (*contents, error) {
	c := &contents{}
	_, err := Read(bytes.NewReader(file), c)
	return c, err
}
