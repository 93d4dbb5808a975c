// Package brokerconfig reads what describe output lacks: the brokers' settings and their racks.
package brokerconfig

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"highwater/internal/input"
)

// Properties is a Java properties file. It may hold secrets, so no error quotes it.
type Properties struct {
	File   string
	Values map[string]string
	text   string
	// lines is set for the settings of a manifest, and has the line of each.
	lines map[string]int
}

// FromManifest returns the settings that a manifest gives its nodes.
func FromManifest(file string, values map[string]string, lines map[string]int) *Properties {
	return &Properties{File: file, Values: values, lines: lines}
}

// ParseProperties reads a file as java.util.Properties does, and trims values as Kafka does.
func ParseProperties(file, text string) (*Properties, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	// The line ending keeps a last backslash from running into the end of the file.
	loaded, err := loader.LoadBytes([]byte(text + "\n\n"))
	if err != nil {
		line := 0
		if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
			line, _ = strconv.Atoi(match[1])
		}
		return nil, input.Errorf(file, line, `this is not a Java properties file: write name=value on each line, and a backslash as \\`)
	}
	p := &Properties{File: file, Values: loaded.Map(), text: text}
	for name, value := range p.Values {
		p.Values[name] = strings.TrimSpace(value)
	}
	return p, nil
}

var errorLine = regexp.MustCompile(`Line (\d+)`)

// Errorf returns bad input at the line that sets a property, or for the file if none does.
func (p *Properties) Errorf(name, format string, args ...any) error {
	found, number := p.lines[name], 0
	for line := range strings.Lines(p.text) {
		number++
		if rest, ok := strings.CutPrefix(strings.TrimLeft(line, " \t"), name); ok && rest != "" && strings.ContainsRune("=: \t\n", rune(rest[0])) {
			found = number
		}
	}
	return input.Errorf(p.File, found, format, args...)
}

// CheckSpelling refuses a name that Kafka would pass over only because of its capitals.
func (p *Properties) CheckSpelling(known func(name string) bool) error {
	for _, name := range slices.Sorted(maps.Keys(p.Values)) {
		if lower := strings.ToLower(name); lower != name && known(lower) {
			return p.Errorf(name, "Kafka ignores this setting unless it is in lower case: write %s", lower)
		}
	}
	return nil
}
