package scenario

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"slices"
)

//go:embed starter.yaml
var starter string

// Starter returns a small, commented scenario that passes on every supported Kafka.
func Starter() []byte { return []byte(starter) }

// Schema returns the JSON Schema of a scenario file, for editors. Parse checks more than it can say.
func Schema() []byte {
	root := *object(fileForm)
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "Highwater scenario"
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(root); err != nil {
		panic(err) // a shape holds only text, numbers and shapes
	}
	return out.Bytes()
}

// shape is as much of JSON Schema as the format needs.
type shape struct {
	Dialect     string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        string            `json:"type,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Minimum     *int64            `json:"minimum,omitempty"`
	Maximum     *int64            `json:"maximum,omitempty"`
	AnyOf       []*shape          `json:"anyOf,omitempty"`
	Items       *shape            `json:"items,omitempty"`
	Properties  map[string]*shape `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	// Others is false, or the shape of the values under any other key.
	Others any `json:"additionalProperties,omitempty"`
}

func object(f *form) *shape {
	s := &shape{Type: "object", Properties: map[string]*shape{}, Others: false}
	for _, k := range f.keys {
		property := *k.shape
		property.Description = k.doc
		s.Properties[k.name] = &property
		if k.required {
			s.Required = append(s.Required, k.name)
		}
	}
	return s
}

func either(shapes ...*shape) *shape { return &shape{AnyOf: shapes} }
func listOf(item *shape) *shape      { return &shape{Type: "array", Items: item} }
func oneOrList(item *shape) *shape   { return either(item, listOf(item)) }
func mapOf(value *shape) *shape      { return &shape{Type: "object", Others: value} }
func words(options ...string) *shape { return &shape{Type: "string", Enum: options} }

func integer(least, most int64) *shape {
	return &shape{Type: "integer", Minimum: &least, Maximum: &most}
}

func rangeOf(bound *shape) *shape { return either(bound, object(rangeFormOf(bound))) }

var (
	aString    = &shape{Type: "string"}
	aFlag      = &shape{Type: "boolean"}
	aNull      = &shape{Type: "null"}
	aCount     = &shape{Type: "integer", Minimum: new(int64(0))}
	aVersion   = either(aString, &shape{Type: "number"})
	aScalar    = either(aString, &shape{Type: "number"}, aFlag)
	aSize      = either(aCount, aString)
	aDuration  = either(aString, integer(0, 0))
	aRange     = rangeOf(aCount)
	aConfig    = mapOf(oneOrList(aScalar))
	someIDs    = listOf(aCount)
	aTarget    = oneOrList(either(aCount, aString, object(targetForm)))
	partitions = either(aCount, listOf(aCount), words("all"))
	anAcks     = either(integer(-1, 1), words("all", "0", "1"))
)

func (s *shape) hasKey(name string) bool {
	return s.Properties[name] != nil || slices.ContainsFunc(s.AnyOf, func(other *shape) bool { return other.hasKey(name) })
}
