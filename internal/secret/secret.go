// Package secret finds secrets, and puts in their place a reference to an environment variable: (secret:NAME).
package secret

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// A value of fewer than shortest bytes cannot be told from other text, so it is hidden only where its name gives it away.
	shortest = 4
	// A value of fewer than distinct bytes counts only as a whole word.
	distinct = 8
	// longest bounds a value that is found by its name.
	longest = 16 << 10
)

// Set is the secrets of one run. The zero value is empty. Once nothing is added, it is safe for concurrent use.
type Set struct {
	// values is by name, and names has the first name of each spelling that is looked for in other text.
	values, names map[string]string
}

// FromEnvironment returns the secrets in this process's environment, which the programs of a run inherit.
func FromEnvironment() *Set {
	s := new(Set)
	for _, pair := range slices.Sorted(slices.Values(os.Environ())) {
		if name, value, _ := strings.Cut(pair, "="); isSecret(name, value) {
			s.Add(name, value)
		} else {
			s.Learn(value)
		}
	}
	return s
}

// Add takes in a secret, and returns its reference. A name that another secret has gets a number.
func (s *Set) Add(name, value string) string { return s.add(name, value, len(value) >= shortest) }

var commonValue = regexp.MustCompile(`^(?:[A-Za-z]{0,7}|[\d.]+[a-z]{0,2}|earliest|read_(?:un)?committed)$`)

// AddVariable is Add for a value that may or may not be a secret. Unless its name marks it as one,
// a number or a short word is left alone in other text.
func (s *Set) AddVariable(name, value string) string {
	return s.add(name, value, len(value) >= shortest && (isSecret(name, value) || !commonValue.MatchString(value)))
}

func (s *Set) add(name, value string, sought bool) string {
	if value == "" || reference.FindString(value) == value {
		return value
	}
	if known, ok := s.names[value]; ok && s.values[known] == value {
		return refer(known)
	}
	if s.values == nil {
		s.values, s.names = map[string]string{}, map[string]string{}
	}
	stem := variable(name)
	name = stem
	for n := 2; s.values[name] != "" && s.values[name] != value; n++ {
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	if s.values[name] = value; sought {
		for _, spelling := range spellings(value) {
			s.names[spelling] = cmp.Or(s.names[spelling], name)
		}
		s.Learn(value)
	}
	return refer(name)
}

// spellings returns a value as programs print it: bare, in quotes, in a URL, and line by line.
func spellings(value string) []string {
	quoted := strconv.Quote(value)
	all := []string{value, quoted[1 : len(quoted)-1], strings.ReplaceAll(value, "'", `'\''`), url.QueryEscape(value)}
	if decoded, err := url.PathUnescape(value); err == nil && len(decoded) >= shortest {
		all = append(all, decoded)
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= distinct {
			all = append(all, line)
		}
	}
	return all
}

// Learn takes in the secrets that their name or their form gives away in a command or a page.
func (s *Set) Learn(text string) {
	for _, found := range marked(text) {
		written := text[found.from:found.to]
		name := referred(s.Add(found.name, found.value(text)))
		if len(written) >= shortest && name != "" {
			s.names[written] = cmp.Or(s.names[written], name)
		}
	}
}

// HideSetting takes in and hides the value of one of Kafka's settings, or the secret part of it.
// Any other value stays even if it equals a secret, since a verdict rests on it.
func (s *Set) HideSetting(name, value string) string {
	if isSecret(name, value) {
		return s.Add(name, value)
	} else if len(marked(value)) == 0 {
		return value
	}
	s.Learn(value)
	return s.Hide(value)
}

// HideSettings returns a copy of some settings, each after HideSetting.
func (s *Set) HideSettings(settings map[string]string) map[string]string {
	hidden := maps.Clone(settings)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		hidden[name] = s.HideSetting(name, settings[name])
	}
	return hidden
}

// Include takes in the secrets of another set.
func (s *Set) Include(other *Set) {
	for _, name := range slices.Sorted(maps.Keys(other.values)) {
		value := other.values[name]
		s.add(name, value, other.names[value] != "")
	}
}

// Hide returns text with a reference in place of each secret of the set, and of whatever its name or form marks as one.
func (s *Set) Hide(text string) string {
	spans := marked(text)
	for i, found := range spans {
		spans[i].name = s.nameOf(found.value(text), found.name)
	}
	return replace(text, append(spans, s.find(text)...))
}

// nameOf returns the name that a value was given when it was learnt under a stem, or else the stem.
func (s *Set) nameOf(value, stem string) string {
	name := stem
	for n := 2; s.values[name] != ""; n++ {
		if s.values[name] == value {
			return name
		}
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	return cmp.Or(s.names[value], stem)
}

// Copy copies a log of any size, line by line, without the secrets of the set. It goes by no names or forms.
func (s *Set) Copy(to io.Writer, from io.Reader) error {
	in, out := bufio.NewReader(from), bufio.NewWriter(to)
	for {
		line, err := in.ReadString('\n')
		_, _ = out.WriteString(replace(line, s.find(line))) // Flush has the error.
		if errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return err
		}
	}
}

func (s *Set) find(text string) (spans []span) {
	for value, name := range s.names {
		for from := 0; ; {
			i := strings.Index(text[from:], value)
			if i < 0 {
				break
			}
			found := span{from: from + i, to: from + i + len(value), name: name}
			if from = found.to; len(value) >= distinct || !inWord(text, found.from-1) && !inWord(text, found.to) {
				spans = append(spans, found)
			}
		}
	}
	return spans
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	lower := text[i] | 0x20
	return 'a' <= lower && lower <= 'z' || '0' <= text[i] && text[i] <= '9'
}

// replace puts one reference in place of spans that overlap. The references that the text has already stay as they are.
func replace(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	for _, at := range reference.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, span{from: at[0], to: at[1], name: text[at[2]:at[3]]})
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.from-b.from, b.to-a.to) })
	var out strings.Builder
	done := 0
	for _, found := range spans {
		if found.from >= done {
			out.WriteString(text[done:found.from] + refer(found.name))
		}
		done = max(done, found.to)
	}
	return out.String() + text[done:]
}
