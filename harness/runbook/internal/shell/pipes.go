package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Conditions returns the statements whose status a script looks at: those in a condition, after `!` and before `||`.
func Conditions(file *syntax.File) (all []*syntax.Stmt) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.IfClause:
			all = append(all, n.Cond...)
		case *syntax.WhileClause:
			all = append(all, n.Cond...)
		case *syntax.BinaryCmd:
			if n.Op == syntax.OrStmt {
				all = append(all, n.X)
			}
		case *syntax.Stmt:
			if n.Negated {
				all = append(all, n)
			}
		}
		return true
	})
	return all
}

// failInPipe gives a block that has succeeded the status of a Kafka command which failed in a pipe that it does not test.
// Notes has a line, a status and a name for each command that failed. Bash's pipefail would also fail `grep x | wc -l`.
func (s Script) failInPipe(result *Result, notes string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(s.Text), "")
	if err != nil || result.Exit != 0 {
		return
	}
	for note := range strings.Lines(notes) {
		fields := append(strings.Fields(note), "", "", "")
		line, _ := strconv.Atoi(fields[0])
		covers := func(node syntax.Node) bool {
			return int(node.Pos().Line()) <= line-s.Line+1 && line-s.Line+1 <= int(node.End().Line())
		}
		piped := false
		syntax.Walk(file, func(node syntax.Node) bool {
			pipe, ok := node.(*syntax.BinaryCmd)
			piped = piped || ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) && covers(pipe)
			return true
		})
		if piped && !slices.ContainsFunc(Conditions(file), func(tested *syntax.Stmt) bool { return covers(tested) }) {
			result.Line, result.Command = line, fields[2]
			result.Exit, _ = strconv.Atoi(fields[1])
			return
		}
	}
}
