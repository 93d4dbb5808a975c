package shell

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"highwater/harness/runbook/internal/getopt"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// scratchHome stands for the folder in which a runbook begins. No path of the machine can begin like it.
	scratchHome = "/\x01/home"
	// maxValues bounds the values that one word is followed with, and maxVisits the statements that one block comes to.
	maxValues = 16
	maxVisits = 20_000
	// maxNesting bounds the calls of functions and of other shells.
	maxNesting = 8
)

// Lookout follows the variables, functions and working folder of a runbook's blocks, as far as their text tells them.
// The zero value is at the first block.
type Lookout struct {
	// values has all that each variable may hold, PWD too. A part that only running can tell is an expansion.
	values    map[string][]string
	functions map[string]*syntax.Stmt

	// first is the block's first line. Line is that of the call while a function or a nested script is read, and 0 otherwise.
	first, line   int
	depth, visits int
	warnings      []string
}

// Warnings names the paths of this machine, outside the scratch folder, that the next block may change.
func (l *Lookout) Warnings(s Script) []string {
	if l.values == nil {
		l.functions = map[string]*syntax.Stmt{}
		l.values = map[string][]string{"PWD": {scratchHome}, "HOME": {scratchHome}, "RUNBOOK_DIR": {"$RUNBOOK_DIR"}}
		for _, name := range []string{"TMPDIR", "KAFKA_HOME", "LOGS"} {
			l.values[name] = []string{path.Join(scratchHome, "..", name)}
		}
	}
	l.first, l.visits, l.warnings = s.Line, 0, nil
	if l.read(s.Text, true); l.visits > maxVisits {
		l.warnings = append(l.warnings, fmt.Sprintf("The block at line %d is too long to tell all that it may change on this machine.", s.Line))
	}
	return l.warnings
}

func (l *Lookout) read(script string, sure bool) {
	if strings.Count(script, "(")+strings.Count(script, "{") > maxBrackets {
		return
	}
	if file, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err == nil {
		l.statements(file.Stmts, sure)
	}
}

// statements reads some in turn. Unless they are sure to run, what they assign is only one more value that a variable may have.
func (l *Lookout) statements(all []*syntax.Stmt, sure bool) {
	for _, statement := range all {
		l.walk(statement, sure)
	}
}

func (l *Lookout) walk(root syntax.Node, sure bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			l.visits++
			l.redirections(n)
			return l.visits <= maxVisits
		case *syntax.FuncDecl:
			l.functions[n.Name.Value] = n.Body
		case *syntax.Subshell:
			l.apart(func() { l.statements(n.Stmts, true) })
		case *syntax.CmdSubst:
			l.apart(func() { l.statements(n.Stmts, true) })
		case *syntax.BinaryCmd:
			l.walk(n.X, sure && n.Op == syntax.AndStmt)
			l.walk(n.Y, false)
		case *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause:
			if sure {
				l.walk(n, false)
			}
			return !sure
		case *syntax.WordIter:
			l.set(n.Name.Value, l.expand(n.Items...), true)
			return true
		case *syntax.Assign:
			l.assign(n, sure)
		case *syntax.CallExpr:
			l.call(n, sure)
		default:
			return true
		}
		return false
	})
}

// apart reads what runs in another shell, whose variables and folder are its own.
func (l *Lookout) apart(read func()) {
	outer := l.values
	l.values = maps.Clone(outer)
	read()
	l.values = outer
}

func (l *Lookout) redirections(statement *syntax.Stmt) {
	writing := []syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.RdrClob, syntax.RdrInOut}
	for _, redirect := range statement.Redirs {
		if slices.Contains(writing, redirect.Op) {
			l.note(redirect, l.expand(redirect.Word))
		}
	}
}

func (l *Lookout) assign(a *syntax.Assign, sure bool) {
	switch {
	case a.Name == nil || a.Naked:
	case a.Value != nil && !a.Append && a.Index == nil:
		l.walk(a.Value, sure)
		l.set(a.Name.Value, l.expand(a.Value), sure)
	default:
		l.set(a.Name.Value, []string{expansion}, sure)
	}
}

func (l *Lookout) set(name string, values []string, sure bool) {
	if !sure {
		values = slices.Concat(l.values[name], values)
	}
	l.values[name] = bounded(values)
}

// bounded keeps the first few values that are short enough to be a path or a script, and takes any other for unknown.
func bounded(values []string) (kept []string) {
	for _, value := range values {
		if len(kept) >= maxValues || len(value) > 4096 {
			value = expansion
		}
		if !slices.Contains(kept, value) {
			kept = append(kept, value)
		}
	}
	return kept
}

func (l *Lookout) call(c *syntax.CallExpr, sure bool) {
	for _, a := range c.Assigns {
		l.assign(a, sure && len(c.Args) == 0)
	}
	// The nth reading of the command takes each word's nth value, so that every value is in one.
	values, readings := make([][]string, len(c.Args)), 0
	for i, word := range c.Args {
		l.walk(word, sure)
		values[i] = l.expand(word)
		readings = max(readings, len(values[i]))
	}
	for reading := range readings {
		words := make([]string, len(values))
		for i := range words {
			words[i] = values[i][min(reading, len(values[i])-1)]
		}
		l.run(c, words, sure && reading == 0)
	}
}

func (l *Lookout) run(at syntax.Node, words []string, sure bool) {
	name, args := words[0], words[1:]
	switch {
	case l.functions[name] != nil:
		l.within(at, args, func() { l.walk(l.functions[name], false) })
	case name == "cd", name == "pushd":
		l.changeFolder(getopt.Grammar{}.Parse(args), sure)
	case name == "popd":
		l.set("PWD", l.values["OLDPWD"], false)
	case name == "read":
		for _, variable := range args {
			l.set(variable, []string{expansion}, sure)
		}
	case name == "eval":
		l.within(at, nil, func() { l.read(strings.Join(args, " "), false) })
	case len(args) > 0 && name == "trap":
		l.within(at, nil, func() { l.apart(func() { l.read(args[0], true) }) })
	case len(args) > 1 && (path.Base(name) == "sh" || path.Base(name) == "bash") && strings.HasSuffix(args[0], "c"):
		l.within(at, args[min(3, len(args)):], func() { l.apart(func() { l.read(args[1], true) }) })
	default:
		l.note(at, changedBy(words))
	}
}

func (l *Lookout) changeFolder(args getopt.Parsed, sure bool) {
	before, after := l.values["PWD"], l.values["HOME"]
	if operands := slices.Concat(args.Operands, args.Rest); slices.Contains(operands, "-") {
		after = l.variable("OLDPWD")
	} else if len(operands) > 0 {
		after = l.resolve(operands[0])
	}
	l.set("OLDPWD", before, sure)
	l.set("PWD", after, sure)
}

// within reads a function's body or a nested script.
func (l *Lookout) within(at syntax.Node, params []string, read func()) {
	if l.depth == maxNesting {
		return
	}
	outerLine, outer := l.line, l.values["@"]
	l.line, l.depth = l.lineOf(at), l.depth+1
	l.setParams(params)
	read()
	l.setParams(outer)
	l.line, l.depth = outerLine, l.depth-1
}

func (l *Lookout) setParams(params []string) {
	l.values["@"] = params
	for i := range 9 {
		l.values[strconv.Itoa(i+1)] = params[min(i, len(params)):min(i+1, len(params))]
	}
}

func (l *Lookout) lineOf(node syntax.Node) int {
	return cmp.Or(l.line, l.first+int(node.Pos().Line())-1)
}

func (l *Lookout) note(at syntax.Node, files []string) {
	for _, file := range files {
		if file == "-" || file == "/dev/null" || strings.HasPrefix(file, "/dev/std") || strings.HasPrefix(file, "/dev/fd/") {
			continue
		}
		for _, whole := range l.resolve(file) {
			if strings.HasPrefix(whole, path.Dir(scratchHome)) {
				continue
			}
			warning := fmt.Sprintf("Line %d may change %s on this machine.", l.lineOf(at), strings.ReplaceAll(whole, expansion, "…"))
			if whole == expansion {
				warning = fmt.Sprintf("Line %d may change a file on this machine whose name is known only when it runs.", l.lineOf(at))
			}
			if !slices.Contains(l.warnings, warning) {
				l.warnings = append(l.warnings, warning)
			}
		}
	}
}
