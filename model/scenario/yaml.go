package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"highwater/internal/text"
)

type nodeKind int

const (
	nullNode nodeKind = iota
	scalarNode
	listNode
	mapNode
)

// node is a YAML value with aliases and merge keys resolved. A scalar stays the text that
// was written, so that only its reader decides what 3.10 or 2.7 means.
type node struct {
	Position
	kind    nodeKind
	label   string // the key that it stands under, for messages
	text    string
	boolean bool // a bare true or false
	items   []*node
	entries []entry // a map's own, then those that it merges
	weight  int     // how many values it expands to
}

type entry struct {
	key, value *node
	merged     bool
}

// fail abandons the reading; catch turns that into the entry point's error.
func (p Position) fail(format string, args ...any) {
	panic(&Error{p, fmt.Sprintf(format, args...)})
}

func catch(err *error) {
	switch problem := recover().(type) {
	case nil:
	case *Error:
		*err = problem
	default:
		panic(problem)
	}
}

// document turns one YAML text into nodes.
type document struct {
	file    string
	lines   []string
	anchors map[string]*node
	// before holds the entries of a long map that were parsed apart, by the key that follows them.
	before map[*token.Token][]*ast.MappingValueNode
}

// readYAML returns the one document of a cleaned text.
func readYAML(file, source string) *node {
	d := document{file: file, lines: strings.Split(source, "\n"), anchors: map[string]*node{}, before: map[*token.Token][]*ast.MappingValueNode{}}
	d.checkCharacters()
	var root *node
	for _, doc := range d.parse(source).Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		n := d.convert(doc.Body, "the file", 0)
		if root != nil {
			n.fail("a second YAML document starts here: keep one scenario in each file")
		}
		root = n
	}
	if root == nil || root.kind == nullNode {
		Position{file, len(source) - len(strings.TrimLeft(source, "\n")) + 1, 1}.
			fail("there is nothing to read: `highwater init` writes a scenario to start from")
	}
	return root
}

func (d *document) checkCharacters() {
	for i, line := range d.lines {
		column := 0
		for _, r := range line {
			if column++; r != '\t' && unicode.IsControl(r) {
				Position{d.file, i + 1, column}.fail("control character %U is not text: save the scenario as plain UTF-8", r)
			}
		}
	}
}

func (d *document) parse(source string) *ast.File {
	defer func() {
		// The YAML library panics on a few malformed inputs.
		if problem := recover(); problem != nil {
			if _, ours := problem.(*Error); ours {
				panic(problem)
			}
			Position{d.file, 1, 1}.fail("this is not valid YAML: check its brackets, quotes and indentation")
		}
	}()
	tokens := slices.DeleteFunc(lexer.Tokenize(source), func(t *token.Token) bool { return t.Type == token.CommentType })
	file, err := parser.Parse(d.parseInPieces(tokens, d.checkTokens(tokens)), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		d.failSyntax(err)
	}
	return file
}

func (d *document) checkDepth(t *token.Token, depth int) {
	if depth > maxNesting {
		d.position(t).fail("values are nested more than %d deep, which is the limit: check the brackets and indentation", maxNesting)
	}
}

var (
	tabIndent    = regexp.MustCompile(`^ *\t\s*[^\s#]`)
	innerTab     = regexp.MustCompile(`\S *\t[ \t]*[^\s#]`)
	bareOperator = regexp.MustCompile(`: +(>=?|!=) *\d`)
)

func (d *document) failSyntax(err error) {
	at, message := Position{d.file, 1, 1}, err.Error()
	if syntax := yaml.Error(nil); errors.As(err, &syntax) {
		at, message = d.position(syntax.GetToken()), syntax.GetMessage()
	}
	for i := max(at.Line-1, 1); i <= min(at.Line+1, len(d.lines)); i++ {
		line := d.lines[i-1]
		if tabIndent.MatchString(line) {
			Position{d.file, i, strings.IndexByte(line, '\t') + 1}.fail("YAML does not allow a tab in indentation: use spaces")
		}
		if match := bareOperator.FindStringSubmatchIndex(line); match != nil && i == at.Line {
			Position{d.file, i, match[2] + 1}.fail(`YAML gives this sign a meaning of its own: quote the condition, as in ">=3.7"`)
		}
	}
	at.fail("this is not valid YAML (%s): check the indentation and brackets, and quote text that holds a colon", text.Clip(message, 120))
}

func (d *document) position(t *token.Token) Position {
	if t == nil || t.Position == nil {
		return Position{d.file, 1, 1}
	}
	return Position{d.file, max(t.Position.Line, 1), max(t.Position.Column, 1)}
}

func (d *document) convert(source ast.Node, label string, depth int) *node {
	d.checkDepth(source.GetToken(), depth)
	n := &node{Position: d.position(source.GetToken()), kind: scalarNode, label: label}
	switch source := source.(type) {
	case *ast.AnchorNode:
		n = d.convert(source.Value, label, depth+1)
		d.anchors[source.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		anchored := d.anchors[name]
		if anchored == nil {
			n.fail("there is no anchor &%s before this alias: define it first, or quote the text", text.Clip(name, 40))
		}
		alias := *anchored
		alias.Position, alias.label = n.Position, label
		return &alias
	case *ast.TagNode:
		if !strings.HasPrefix(source.Start.Value, "!!") || source.Value == nil {
			n.fail("YAML reads %q as a tag: put the value in quotes", text.Clip(source.Start.Value, 40))
		}
		return d.convert(source.Value, label, depth+1)
	case *ast.MappingKeyNode:
		return d.convert(source.Value, label, depth+1)
	case *ast.MappingNode:
		d.convertMap(n, source, depth)
	case *ast.SequenceNode:
		n.kind = listNode
		for _, value := range source.Values {
			item := d.convert(value, label, depth+1)
			n.items = append(n.items, item)
			n.grow(item)
		}
	case *ast.NullNode:
		n.kind = nullNode
	case *ast.LiteralNode:
		n.text = source.Value.Value
	case *ast.StringNode:
		// The library would drop the tab without a word.
		if source.Token.Type == token.StringType && innerTab.MatchString(source.Token.Origin) {
			n.fail("this text holds a tab: use a space, or put the text in quotes")
		}
		n.text = source.Value
	default:
		n.text, n.boolean = source.GetToken().Value, source.Type() == ast.BoolType
	}
	n.weight += 1 + len(n.text)/64
	return n
}

func (d *document) convertMap(n *node, source *ast.MappingNode, depth int) {
	n.kind = mapNode
	var merged []entry
	for i, pair := range d.pairs(source) {
		key := d.convert(pair.Key, n.label, depth+1)
		if i == 0 && !source.IsFlowStyle {
			n.Position = key.Position
		}
		if key.kind != scalarNode {
			key.fail("a key must be a word, not %s: put it in quotes if it is one", key.describe())
		}
		value := d.convert(pair.Value, text.Clip(key.text, 60), depth+1)
		if value.kind == nullNode {
			value.Position = key.Position
		}
		n.grow(value)
		if !pair.Key.IsMergeKey() {
			n.entries = append(n.entries, entry{key: key, value: value})
			continue
		}
		for _, from := range value.oneOrMore() {
			if from.kind != mapNode {
				from.fail("<< merges a map, not %s: give it the alias of one", from.describe())
			}
			for _, e := range from.entries {
				merged = append(merged, entry{e.key, e.value, true})
			}
		}
	}
	n.entries = append(n.entries, merged...)
}

func (n *node) grow(child *node) {
	if n.weight += child.weight; n.weight > maxExpansion {
		child.fail("the file expands to more than %d values, which is the limit: use fewer aliases", maxExpansion)
	}
}
