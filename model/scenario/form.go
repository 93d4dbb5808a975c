package scenario

import (
	"slices"
	"strings"
)

// form is the keys that one kind of map may have. The reader and the JSON Schema both use it.
type form struct {
	what    string // as in "... is not a key of a topic"
	example string
	keys    []key
}

type key struct {
	name     string
	shape    *shape
	doc      string
	required bool
}

func may(name string, s *shape, doc string) key  { return key{name, s, doc, false} }
func must(name string, s *shape, doc string) key { return key{name, s, doc, true} }

func newForm(what, example string, keys ...key) *form { return &form{what, example, keys} }

// with returns a form that has more keys.
func (f *form) with(what, example string, keys ...key) *form {
	return newForm(what, example, slices.Concat(f.keys, keys)...)
}

func (f *form) names() []string { return each(f.keys, func(k key) string { return k.name }) }

func (f *form) has(name string) bool {
	return slices.ContainsFunc(f.keys, func(k key) bool { return k.name == name })
}

// fields is a map whose keys have been checked against a form.
type fields struct {
	Position
	form    *form
	entries []entry
	names   []string // of the entries, in lower case
}

func (n *node) fields(of *form) fields {
	f := fields{Position: n.Position, form: of, entries: n.pairs(of.example, (*node).keyword)}
	for _, e := range f.entries {
		name := e.key.keyword()
		if !of.has(name) {
			advice := wayOut(name, "it takes", of.names())
			if before, _, found := strings.Cut(name, ":"); found && of.has(before) {
				advice = "put a space after the colon"
			}
			e.key.fail("%s is not a key of %s: %s", e.key.describe(), of.what, advice)
		}
		f.names = append(f.names, name)
	}
	for _, k := range of.keys {
		if k.required && f.get(k.name) == nil {
			n.fail("%s needs %q, as in %s", of.what, k.name, of.example)
		}
	}
	return f
}

// get returns a key's value, or nil if the key is absent.
func (f fields) get(name string) *node {
	if i := slices.Index(f.names, name); i >= 0 {
		return f.entries[i].value
	}
	if !f.form.has(name) {
		panic("scenario: the reader asks for " + name + ", which is not in the form of " + f.form.what)
	}
	return nil
}

// text returns a key's text, which is empty if the key is absent or has no value.
func (f fields) text(name string) string {
	if n := f.get(name); n != nil && n.kind != nullNode {
		return n.scalar()
	}
	return ""
}

// first returns the first of these keys in the file, or nil.
func (f fields) first(names ...string) *node {
	for i, name := range f.names {
		if slices.Contains(names, name) {
			return f.entries[i].key
		}
	}
	return nil
}

// atMostOne returns which of these keys is given, or "".
func (f fields) atMostOne(names ...string) string {
	given := ""
	for i, name := range f.names {
		if !slices.Contains(names, name) {
			continue
		}
		if given != "" {
			f.entries[i].key.fail("%s cannot have both %s and %s: keep one", f.form.what, given, name)
		}
		given = name
	}
	return given
}

func (f fields) exactlyOne(names ...string) string {
	given := f.atMostOne(names...)
	if given == "" {
		f.fail("%s needs one of %s, as in %s", f.form.what, listing(names), f.form.example)
	}
	return given
}

// orEmpty returns a key's value, or an empty one if the key is absent.
func (f fields) orEmpty(name string) *node {
	if n := f.get(name); n != nil {
		return n
	}
	return &node{Position: f.Position, label: name}
}
