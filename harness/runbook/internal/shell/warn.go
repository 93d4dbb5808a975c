package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// changesFiles are the commands that change the files which they are given.
var changesFiles = strings.Fields("rm rmdir mv cp tee truncate dd shred chmod chown ln mkdir touch install rsync tar unzip mkfs")

// Warnings names the paths of this machine, outside the scratch folder, that a script may change.
func (s Script) Warnings() (warnings []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(s.Text), "")
	if err != nil {
		return nil
	}
	note := func(word *syntax.Word) {
		name := strings.TrimPrefix(flatten(word.Parts, named), "of=")
		if path.IsAbs(name) && !strings.HasPrefix(name, "/dev/std") && name != "/dev/null" || strings.HasPrefix(name, "$RUNBOOK_DIR") {
			warnings = append(warnings, fmt.Sprintf("Line %d may change %s on this machine.", s.Line+int(word.Pos().Line())-1, strings.ReplaceAll(name, expansion, "…")))
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Redirect:
			if slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, n.Op) {
				note(n.Word)
			}
		case *syntax.CallExpr:
			inPlace := slices.ContainsFunc(n.Args, func(word *syntax.Word) bool { return strings.HasPrefix(word.Lit(), "-i") || word.Lit() == "-delete" })
			changes := false
			for _, word := range n.Args {
				if name := path.Base(word.Lit()); changes {
					note(word)
				} else {
					changes = slices.Contains(changesFiles, name) || inPlace && (name == "sed" || name == "find")
				}
			}
		}
		return true
	})
	return warnings
}
