package wiki

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// callerVariable tells a wrapper's command which of Page.callers has called it. A variable stays right in pipes and in the background.
const callerVariable = "_HIGHWATER_CALLER"

// isWrapper reports whether a function only passes its arguments to one command, as in `k() { kubectl exec kafka-0 -- "$@"; }`.
// It is a short name for that command, which therefore counts as standing where the function is called.
func isWrapper(function *syntax.FuncDecl) (passes bool) {
	body, isBlock := function.Body.Cmd.(*syntax.Block)
	if !isBlock || len(body.Stmts) != 1 || function.Name == nil {
		return false
	}
	if _, simple := body.Stmts[0].Cmd.(*syntax.CallExpr); !simple {
		return false
	}
	syntax.Walk(body, func(node syntax.Node) bool {
		if expansion, ok := node.(*syntax.ParamExp); ok && expansion.Param != nil {
			passes = passes || expansion.Param.Value == "@" || expansion.Param.Value == "*"
		}
		return !passes
	})
	return passes
}

// markCallers sets callerVariable on each call of a wrapper that is not itself in one.
func (p *Page) markCallers(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.FuncDecl:
			if n.Name != nil {
				p.wrappers[n.Name.Value] = isWrapper(n)
			}
			return !isWrapper(n)
		case *syntax.CallExpr:
			if len(n.Args) > 0 && p.wrappers[n.Args[0].Lit()] {
				at := n.Pos()
				index := &syntax.Lit{ValuePos: at, ValueEnd: at, Value: strconv.Itoa(len(p.callers))}
				name := &syntax.Lit{ValuePos: at, ValueEnd: at, Value: callerVariable}
				n.Assigns = append(n.Assigns, &syntax.Assign{Name: name, Value: &syntax.Word{Parts: []syntax.WordPart{index}}})
				p.callers = append(p.callers, n.Args[0].Pos())
			}
		}
		return true
	})
}

// caller returns the place that a value of callerVariable stands for.
func (p *Page) caller(value string) (syntax.Pos, bool) {
	i, err := strconv.Atoi(value)
	if err != nil || i < 0 || i >= len(p.callers) {
		return syntax.Pos{}, false
	}
	return p.callers[i], true
}
