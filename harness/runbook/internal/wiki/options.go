package wiki

import (
	"slices"
	"strings"
)

// An option is one that a command was given, without its dashes.
type option struct{ name, value string }

type parsed struct {
	options  []option
	operands []string
	// rest is what follows `--`.
	rest []string
}

// value returns that of the last option with one of some names.
func (p parsed) value(names ...string) (string, bool) {
	for _, o := range slices.Backward(p.options) {
		if slices.Contains(names, o.name) {
			return o.value, true
		}
	}
	return "", false
}

func (p parsed) has(names ...string) bool {
	_, found := p.value(names...)
	return found
}

// A grammar says how a command reads its arguments, which is as getopt does.
type grammar struct {
	// valued are the names of the options that take a value, with spaces between them.
	valued string
	// ordered is set if the first operand ends the options.
	ordered bool
}

func (g grammar) takesValue(name string) bool { return slices.Contains(strings.Fields(g.valued), name) }

func (g grammar) parse(words []string) (p parsed) {
	for i := 0; i < len(words); i++ {
		next := func() string {
			if i++; i < len(words) {
				return words[i]
			}
			return ""
		}
		switch word := words[i]; {
		case word == "--" && g.ordered:
			p.operands = words[i+1:]
			return p
		case word == "--":
			p.rest = words[i+1:]
			return p
		case strings.HasPrefix(word, "--"):
			name, value, joined := strings.Cut(word[2:], "=")
			if !joined && g.takesValue(name) {
				value = next()
			}
			p.options = append(p.options, option{name, value})
		case len(word) > 1 && word[0] == '-':
			for at, letter := range word[1:] {
				o := option{name: string(letter)}
				if !g.takesValue(o.name) {
					p.options = append(p.options, o)
					continue
				}
				if o.value = word[at+2:]; o.value == "" {
					o.value = next()
				}
				p.options = append(p.options, o)
				break
			}
		case g.ordered:
			p.operands = words[i:]
			return p
		default:
			p.operands = append(p.operands, word)
		}
	}
	return p
}
