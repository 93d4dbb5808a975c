package manifest

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"highwater/internal/input"
	"highwater/model/scenario"
)

// maxBytes is the most YAML that is read. The time to decode a map grows with the square of its keys, which maxKeys bounds.
const (
	maxBytes  = 32 << 20
	maxKeys   = 2000
	maxGrowth = 1_000_000
	// maxValues bounds the parser's memory, which is some hundred bytes for each value.
	maxValues = 1_500_000
)

// Documents are those of a manifest.
type Documents []*yaml.Node

var (
	manifestKey = regexp.MustCompile(`(?im)(^|[{,])\s*(- +)?["']?(apiVersion|services|networks)["']?\s*:(\s|["{])`)
	template    = regexp.MustCompile(`(?m)^[^#\n]*(\{\{-? *[.$a-z]|\{% |^\s*%\{)`)
	errorLine   = regexp.MustCompile(`line (\d+)`)
)

// Recognize returns the documents of a Kubernetes manifest or a Compose file, and nil for any other text.
func Recognize(file, text string) (Documents, error) {
	if !manifestKey.MatchString(text) {
		return nil, nil
	}
	if len(text) > maxBytes {
		return nil, input.Errorf(file, 0, "the manifest is larger than the limit of %d MiB: split it into several files", maxBytes>>20)
	}
	documents, err := parse(file, text)
	if at := template.FindStringIndex(text); at != nil && (err != nil || hasMapAsKey(documents...)) {
		return nil, input.Errorf(file, 1+strings.Count(text[:at[1]], "\n"), "this is a template: render it first, as `helm template` does")
	}
	if err != nil {
		return nil, err
	}
	var manifests Documents
	for _, root := range documents {
		if isCompose(root) || child(root, "apiVersion") != nil && child(root, "kind") != nil {
			manifests = append(manifests, root)
		} else if manifests != nil || child(root, "spec") != nil {
			return nil, input.Errorf(file, root.Line, "this document has no apiVersion and kind, in that spelling: add them, or remove it")
		}
	}
	return manifests, nil
}

// IsNested reports whether a text is YAML or JSON with a map or a list inside another, which no properties file is.
func IsNested(text string) bool {
	documents, _ := parse("", text)
	for _, root := range documents {
		for _, value := range root.Content {
			if value.Kind == yaml.MappingNode || value.Kind == yaml.SequenceNode {
				return true
			}
		}
	}
	return false
}

func parse(file, text string) (documents Documents, err error) {
	if values := strings.Count(text, "\n") + strings.Count(text, ",") + strings.Count(text, "[") + strings.Count(text, "{"); values > maxValues {
		return nil, input.Errorf(file, 0, "the manifest has more than the limit of %d lines and list items: split it into several files", maxValues)
	}
	sizes, budget := map[*yaml.Node]int{}, len(text)+maxGrowth
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, input.Errorf(file, lineOf(err), "this is not valid YAML: check the indentation, which takes no tabs, and the quotes and brackets")
		}
		root := document.Content[0]
		if budget -= size(root, sizes, budget+1); budget < 0 {
			return nil, input.Errorf(file, root.Line, "the document is past the limits of %d keys in a map and %d values from aliases: make it smaller", maxKeys, maxGrowth)
		}
		if root.Tag != "!!null" {
			documents = append(documents, root)
		}
	}
}

// size counts a node's values with its aliases expanded, up to a limit. Sizes has those of the anchors.
func size(n *yaml.Node, sizes map[*yaml.Node]int, limit int) int {
	if n.Alias != nil {
		if known, ended := sizes[n.Alias]; ended {
			return known
		}
		return limit
	}
	total := 1
	if n.Kind == yaml.MappingNode && len(n.Content) > 2*maxKeys {
		return limit
	}
	for _, inner := range n.Content {
		total = min(total+size(inner, sizes, limit), limit)
	}
	if n.Anchor != "" {
		sizes[n] = total
	}
	return total
}

// hasMapAsKey finds what YAML makes of `{{ .Values.name }}`.
func hasMapAsKey(nodes ...*yaml.Node) bool {
	for _, n := range nodes {
		if n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode || hasMapAsKey(n.Content...) {
			return true
		}
	}
	return false
}

func lineOf(err error) (line int) {
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	return line
}

func child(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}

func decode[T any](file string, n *yaml.Node) (value T, err error) {
	if err := n.Decode(&value); err != nil {
		return value, input.Errorf(file, max(lineOf(err), n.Line), "a key is here twice, or its value is of the wrong kind: correct it, and render any template first")
	}
	return value, nil
}

// A scalar is a value as it is written, or a list joined with commas as Kafka takes it. Its line is 0 if it is absent.
type scalar struct {
	text string
	line int
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *scalar) UnmarshalYAML(n *yaml.Node) error {
	items := []string{n.Value}
	if s.line = n.Line; n.Kind != yaml.ScalarNode {
		if err := n.Decode(&items); err != nil {
			return err
		}
	}
	s.text = strings.TrimSpace(strings.Join(items, ","))
	return nil
}

// count returns 0 for a value that is absent.
func (s scalar) count(file, name string, most int) (int, error) {
	n, err := strconv.Atoi(s.text)
	if s.line > 0 && (err != nil || n < 0 || n > most) {
		return 0, input.Errorf(file, s.line, "%s must be a whole number up to %d: correct it, and render any template first", name, most)
	}
	return n, nil
}

func position(file string, line int) scenario.Position {
	return scenario.Position{File: file, Line: line, Column: 1}
}
