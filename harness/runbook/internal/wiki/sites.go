package wiki

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"highwater/harness/runbook/internal/shell"
)

// A site is where a command stands in its script.
type site struct {
	// tested is set if the page looks at the command's status, so that a failure is the page's own to handle.
	tested bool
	// stops is set where a person can stop, and read the output before going on.
	stops bool
	loop  loop
	// aboutReplicas is set in a loop that speaks of them, and background where the shell does not wait for the command.
	aboutReplicas, background bool
	// captured is set where the page keeps the output, in a variable or a file, and wrapped inside a wrapper.
	captured, wrapped bool
}

// A loop is the innermost one around a command.
type loop int

const (
	noLoop  loop = iota
	counted      // a `for` that nothing leaves early, so that no output can end it
	polling
)

// inside returns the site of a command in a script that another, at this site, carries.
func (outer site) inside(inner site) site {
	if inner.loop == noLoop {
		inner.loop = outer.loop
	}
	return site{
		tested: outer.tested || inner.tested, stops: outer.stops && inner.stops, loop: inner.loop, aboutReplicas: outer.aboutReplicas || inner.aboutReplicas,
		background: outer.background || inner.background, captured: outer.captured || inner.captured,
	}
}

var replicaWords = regexp.MustCompile(`(?i)under.?replicated|\burp|isr\b|in.?sync|reassign|lag`)

// survey adds the site of each command in a file. Typed is set if a person enters its statements one by one,
// and faults reports whether some lines have a verb.
func survey(file *syntax.File, typed bool, faults func(from, to uint) bool, sites map[syntax.Pos]site) {
	conditions := shell.Conditions(file)
	var visit func(root syntax.Node, at site)
	visit = func(root syntax.Node, at site) {
		syntax.Walk(root, func(node syntax.Node) bool {
			inner := at
			switch n := node.(type) {
			case *syntax.CallExpr:
				if len(n.Args) > 0 {
					sites[n.Args[0].Pos()] = at
				}
			case *syntax.Stmt:
				inner.tested, inner.background = at.tested || slices.Contains(conditions, n), at.background || n.Background
				inner.stops, inner.captured = at.stops && !n.Background, at.captured || savesOutput(n)
			case *syntax.CmdSubst:
				inner.captured = true
			case *syntax.FuncDecl:
				inner = site{wrapped: isWrapper(n)}
			case *syntax.WhileClause, *syntax.ForClause:
				inner.stops, inner.loop, inner.aboutReplicas = false, polling, replicaWords.MatchString(source(n))
				if _, counts := n.(*syntax.ForClause); counts && !calls(n, "break", "return", "exit") {
					inner.loop = counted
				}
			}
			if inner == at || node == root {
				at = inner
				return true
			}
			visit(node, inner)
			return false
		})
	}
	for _, statement := range file.Stmts {
		// Nobody can stop between a check and a fault that are entered together, and a sleep shows that nobody is meant to.
		goesOn := faults(statement.Pos().Line(), statement.End().Line()) || calls(statement, "sleep")
		visit(statement, site{stops: typed && (!goesOn || calls(statement, "exit"))})
	}
}

func calls(root syntax.Node, names ...string) (found bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if simple, ok := node.(*syntax.CallExpr); ok && len(simple.Args) > 0 {
			found = found || slices.Contains(names, simple.Args[0].Lit())
		}
		return !found
	})
	return found
}

func source(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, node) // A builder takes all.
	return text.String()
}

// savesOutput reports whether a statement's output, or that of its pipe, goes to a file.
func savesOutput(statement *syntax.Stmt) bool {
	if pipe, ok := statement.Cmd.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe && (savesOutput(pipe.Y) || calls(pipe.Y, "tee")) {
		return true
	}
	return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
		return (r.Op == syntax.RdrOut || r.Op == syntax.AppOut) && r.N == nil && !slices.Contains(devices, r.Word.Lit())
	})
}
