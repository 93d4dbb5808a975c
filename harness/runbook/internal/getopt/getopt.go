// Package getopt splits the arguments of a command in a runbook into options and operands.
package getopt

import (
	"slices"
	"strings"
)

// An Option is one that a command was given, without its dashes.
type Option struct{ Name, Value string }

// Parsed is the arguments of a command.
type Parsed struct {
	Options  []Option
	Operands []string
	// Rest is what follows `--`.
	Rest []string
}

// Value returns that of the last option with one of some names.
func (p Parsed) Value(names ...string) (string, bool) {
	for _, o := range slices.Backward(p.Options) {
		if slices.Contains(names, o.Name) {
			return o.Value, true
		}
	}
	return "", false
}

// Has reports whether an option has one of some names.
func (p Parsed) Has(names ...string) bool {
	_, found := p.Value(names...)
	return found
}

// A Grammar says how a command reads its arguments, which is as getopt does.
type Grammar struct {
	// Valued are the names of the options that take a value, with spaces between them.
	Valued string
	// Ordered is set if the first operand ends the options.
	Ordered bool
}

func (g Grammar) takesValue(name string) bool { return slices.Contains(strings.Fields(g.Valued), name) }

// Parse reads the words after the name of a command.
func (g Grammar) Parse(words []string) (p Parsed) {
	for i := 0; i < len(words); i++ {
		next := func() string {
			if i++; i < len(words) {
				return words[i]
			}
			return ""
		}
		switch word := words[i]; {
		case word == "--" && g.Ordered:
			p.Operands = words[i+1:]
			return p
		case word == "--":
			p.Rest = words[i+1:]
			return p
		case strings.HasPrefix(word, "--"):
			name, value, joined := strings.Cut(word[2:], "=")
			if !joined && g.takesValue(name) {
				value = next()
			}
			p.Options = append(p.Options, Option{name, value})
		case len(word) > 1 && word[0] == '-':
			for at, letter := range word[1:] {
				o := Option{Name: string(letter)}
				if !g.takesValue(o.Name) {
					p.Options = append(p.Options, o)
					continue
				}
				if o.Value = word[at+2:]; o.Value == "" {
					o.Value = next()
				}
				p.Options = append(p.Options, o)
				break
			}
		case g.Ordered:
			p.Operands = words[i:]
			return p
		default:
			p.Operands = append(p.Operands, word)
		}
	}
	return p
}
