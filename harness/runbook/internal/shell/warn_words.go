package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// expand returns each value that some words may have. A word has at least one.
func (l *Lookout) expand(words ...*syntax.Word) (values []string) {
	for _, word := range words {
		for _, value := range l.join(word.Parts) {
			if first, isLiteral := word.Parts[0].(*syntax.Lit); isLiteral && strings.HasPrefix(first.Value+"/", "~/") {
				value = l.variable("HOME")[0] + value[1:]
			} else if isLiteral && strings.HasPrefix(first.Value, "~") {
				value = expansion + value
			}
			values = append(values, value)
		}
	}
	return bounded(values)
}

func (l *Lookout) join(parts []syntax.WordPart) []string {
	values := []string{""}
	for _, part := range parts {
		var longer []string
		for _, end := range l.part(part) {
			for _, start := range values {
				longer = append(longer, start+end)
			}
		}
		values = bounded(longer)
	}
	return values
}

func (l *Lookout) part(part syntax.WordPart) []string {
	switch p := part.(type) {
	case *syntax.DblQuoted:
		return l.join(p.Parts)
	case *syntax.ProcSubst:
		return []string{"/dev/fd/63"}
	case *syntax.CmdSubst:
		return l.printedBy(p)
	case *syntax.ParamExp:
		return l.parameter(p)
	}
	return []string{flatten([]syntax.WordPart{part}, hidden)}
}

func (l *Lookout) variable(name string) []string {
	if values := l.values[name]; len(values) > 0 {
		return values
	}
	return []string{expansion}
}

// parameter knows a plain variable, and one with a default. A block has none of the user's, so one that it never sets takes its default.
func (l *Lookout) parameter(p *syntax.ParamExp) []string {
	switch {
	case p.Param == nil, p.Excl, p.Length, p.Index != nil, p.Slice != nil, p.Repl != nil:
	case p.Exp == nil, p.Exp.Op == syntax.ErrorUnset, p.Exp.Op == syntax.ErrorUnsetOrNull:
		return l.variable(p.Param.Value)
	case p.Exp.Op != syntax.DefaultUnset && p.Exp.Op != syntax.DefaultUnsetOrNull:
	case len(l.values[p.Param.Value]) > 0:
		return l.values[p.Param.Value]
	case p.Exp.Word != nil:
		return l.expand(p.Exp.Word)
	}
	return []string{expansion}
}

// printedBy knows the output of `pwd`, and of `mktemp` with no folder of its own.
func (l *Lookout) printedBy(substitution *syntax.CmdSubst) []string {
	if len(substitution.Stmts) != 1 {
		return []string{expansion}
	}
	call, _ := substitution.Stmts[0].Cmd.(*syntax.CallExpr)
	switch {
	case call == nil || len(call.Args) == 0:
	case call.Args[0].Lit() == "pwd":
		return l.values["PWD"]
	case call.Args[0].Lit() == "mktemp" && (len(call.Args) == 1 || len(call.Args) == 2 && call.Args[1].Lit() == "-d"):
		return []string{l.variable("TMPDIR")[0] + "/" + expansion}
	}
	return []string{expansion}
}

// resolve returns where a file may be.
func (l *Lookout) resolve(file string) (places []string) {
	if path.IsAbs(file) || strings.HasPrefix(file, expansion) || strings.HasPrefix(file, "$RUNBOOK_DIR") {
		return []string{clean(file)}
	}
	for _, folder := range l.values["PWD"] {
		places = append(places, clean(folder+"/"+file))
	}
	return places
}

// clean leaves a path as it is if `..` would take away its unknown start.
func clean(file string) string {
	if cleaned := path.Clean(file); path.IsAbs(file) || cleaned[0] == file[0] {
		return cleaned
	}
	return file
}
