package wiki

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"highwater/model/scenario"
)

// Problem is something that the user must settle before a rehearsal.
type Problem struct {
	Line    int
	Message string
}

// Listing is what a page needs, as far as can be told without running it.
type Listing struct {
	Problems []Problem
	// Versions are those on which its commands may restart a node.
	Versions []scenario.Version
	Tools    []ToolCall
	// Missing has the files that it reads, and neither shows nor writes.
	Missing []MissingFile
	// Stopped has the nodes that it ends and does not start again.
	Stopped []scenario.NodeID
}

// MissingFile is one that a line reads.
type MissingFile struct {
	Line int    `json:"line"`
	Name string `json:"name"`
}

// A listing follows a loop over at most maxTurns values, and gives up on a page past maxCalls.
const (
	maxTurns = 16
	maxCalls = 20_000
)

// A lister goes through every branch of the page in order, and follows the values that do not depend on output.
type lister struct {
	*Page
	Listing
	block     *Block
	variables variables
	functions map[string]*syntax.Stmt
	listed    map[Command]bool
	// written has the names of the files that the page has made so far, and proposed is set once it has had a plan generated.
	written  map[string]bool
	proposed bool
	// login is where the page has logged in to, and carrier where a nested script runs.
	login, carrier call
	// input is the here-document of the command that carries a nested script.
	input string
	// line is that of the page's own command while a nested script is read, and 0 otherwise.
	line, depth, calls int
}

// List fills in each block's commands. It must follow the last Add.
func (p *Page) List() Listing {
	l := &lister{Page: p, variables: variables{}, functions: map[string]*syntax.Stmt{}, listed: map[Command]bool{}, written: map[string]bool{}}
	for _, name := range provided {
		l.variables.put(name, shown("$"+name))
	}
	l.variables.put("IFS", " \t\n")
	for name := range p.needed {
		if logVariable.MatchString(name) {
			l.variables.put(name, shown("$"+name))
		}
	}
	for name, value := range p.environment() {
		l.variables.put(name, value)
	}
	for _, l.block = range p.blocks {
		if l.block.file == nil {
			l.add(Command{Line: l.block.line, Action: NotRehearsed, Text: "the block", Becomes: l.block.unreadable, MayChange: true})
		} else {
			l.walk(l.block.file)
		}
	}
	return l.Listing
}

func (l *lister) add(command Command) {
	if !l.listed[command] {
		l.listed[command], l.block.Commands = true, append(l.block.Commands, command)
	}
}

func (l *lister) problem(line int, message string) {
	if !slices.ContainsFunc(l.Problems, func(p Problem) bool { return p.Message == message }) {
		l.Problems = append(l.Problems, Problem{line, message})
	}
}

func (l *lister) lineOf(node syntax.Node) int { return cmp.Or(l.line, int(node.Pos().Line())) }

func (l *lister) walk(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			if l.calls++; l.calls > maxCalls {
				l.problem(l.lineOf(n), fmt.Sprintf("the page comes to more than %d commands, which is the limit: split it", maxCalls))
				return false
			}
			l.statement(n)
			return false
		case *syntax.FuncDecl:
			if n.Name != nil {
				l.functions[n.Name.Value] = n.Body
			}
			return false
		case *syntax.Assign:
			l.assign(n)
			return false
		case *syntax.ForClause:
			return !l.loop(n)
		}
		return true
	})
}

func (l *lister) config() *expand.Config {
	return &expand.Config{
		Env: l.variables,
		CmdSubst: func(out io.Writer, inner *syntax.CmdSubst) error {
			l.walk(inner)
			_, err := io.WriteString(out, unknown)
			return err
		},
		ProcSubst: func(inner *syntax.ProcSubst) (string, error) {
			l.walk(inner)
			return unknown, nil
		},
	}
}

func (l *lister) fields(words ...*syntax.Word) []string {
	var all []string
	for _, word := range words {
		before := len(all)
		for field, err := range expand.FieldsSeq(l.config(), word) {
			if err != nil || len(all)-before > 1000 {
				all = append(all[:before], unknown)
				break
			}
			all = append(all, bounded(field))
		}
	}
	return all
}

func (l *lister) literal(word *syntax.Word) string {
	value, err := expand.Literal(l.config(), word)
	if err != nil {
		return unknown
	}
	return bounded(value)
}

// bounded keeps a value that doubles at each turn from filling the memory.
func bounded(value string) string {
	if len(value) > 64<<10 {
		return unknown
	}
	return value
}

func (l *lister) assign(a *syntax.Assign) {
	switch {
	case a.Name == nil || a.Naked:
	case a.Array != nil:
		var items []string
		for _, element := range a.Array.Elems {
			if element.Value != nil {
				items = append(items, l.fields(element.Value)...)
			}
		}
		l.variables[a.Name.Value] = expand.Variable{Set: true, Kind: expand.Indexed, List: items}
	case a.Append || a.Index != nil:
		l.variables.put(a.Name.Value, bounded(l.literal(a.Value)+unknown))
	default:
		l.variables.put(a.Name.Value, l.literal(a.Value))
	}
}

func (l *lister) loop(loop *syntax.ForClause) (followed bool) {
	over, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		syntax.Walk(loop.Loop, func(node syntax.Node) bool {
			if word, ok := node.(*syntax.Word); ok && variableName.MatchString(word.Lit()) {
				l.variables.put(word.Lit(), unknown)
			}
			return true
		})
		return false
	}
	values := l.fields(over.Items...)
	if len(values) == 0 || len(values) > maxTurns {
		values = []string{unknown}
	}
	for _, value := range values {
		l.variables.put(over.Name.Value, value)
		for _, statement := range loop.Do {
			l.walk(statement)
		}
	}
	return true
}

func (l *lister) statement(s *syntax.Stmt) {
	input, line := l.input, l.lineOf(s)
	for _, redirect := range s.Redirs {
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			input, _ = expand.Document(l.config(), redirect.Hdoc)
		case syntax.WordHdoc:
			input = l.literal(redirect.Word)
		case syntax.DplIn, syntax.DplOut:
		default:
			file, writes := l.literal(redirect.Word), redirect.Op != syntax.RdrIn
			if text := redirection(file, writes); mayBeOurs(file, false) {
				defer l.useFile(line, file, writes)
			} else if !l.Ignores(text) {
				l.add(Command{Line: line, Action: NotRehearsed, Text: text, Becomes: outside(file), MayChange: writes})
			}
		}
	}
	simple, ok := s.Cmd.(*syntax.CallExpr)
	if !ok {
		if s.Cmd != nil {
			l.walk(s.Cmd)
		}
		return
	}
	words := l.fields(simple.Args...)
	for _, a := range simple.Assigns {
		l.assign(a)
	}
	switch {
	case len(words) == 0:
	case l.wrappers[words[0]] && l.functions[words[0]] != nil && l.line == 0:
		l.within(line, l.login, words[1:], input, func() { l.walk(l.functions[words[0]]) })
	case l.functions[words[0]] != nil:
		l.within(l.line, l.carrier, words[1:], input, func() { l.walk(l.functions[words[0]]) })
	case words[0] == "exit" && l.login.host != "" && l.line == 0:
		l.login = call{}
	case l.line == 0:
		l.call(line, join(words), l.login.carrying(words), input)
	default:
		l.call(line, join(words), l.carrier.carrying(words), input)
	}
}

// within reads a function's body or a nested script.
func (l *lister) within(line int, carrier call, params []string, input string, read func()) {
	if l.depth == maxDepth {
		return
	}
	outerLine, outerCarrier, outerInput, outer := l.line, l.carrier, l.input, l.variables["@"].List
	l.line, l.carrier, l.input, l.depth = line, carrier, input, l.depth+1
	l.variables.putParams(params)
	read()
	l.variables.putParams(outer)
	l.line, l.carrier, l.input, l.depth = outerLine, outerCarrier, outerInput, l.depth-1
}

func (l *lister) script(line int, text string, n nested, input string) {
	file, err := l.parse(n.text)
	if err != nil {
		l.add(Command{Line: line, Action: NotRehearsed, Text: text, Becomes: err.Error(), MayChange: true})
		return
	}
	for _, setting := range n.env {
		name, value, _ := strings.Cut(setting, "=")
		l.variables.put(name, value)
	}
	l.within(line, n.call, n.params, input, func() { l.walk(file) })
}

// mayBeOurs tells from a file's name alone whether it can be in the scratch folder.
func mayBeOurs(file string, _ bool) bool {
	if file = path.Clean(file); nodeSettings.MatchString(file) {
		return false
	}
	return !path.IsAbs(file) && !strings.HasPrefix(file+"/", "../") && !strings.HasPrefix(file, shown("$KAFKA_HOME")) &&
		(!strings.HasPrefix(file, missingFrom) || !strings.Contains(file, "/")) || inTmp(file) != "" || slices.Contains(devices, file) ||
		documentName.MatchString(file) && !strings.HasPrefix(file, "../")
}
