package shell

import (
	"path"
	"slices"
	"strings"

	"highwater/harness/runbook/internal/getopt"
)

// A changer is a command that changes some of the files which it is given.
type changer struct {
	// operands says which of those it changes.
	operands operandRule
	// outputs are the options whose value it changes, and valued the others that take one.
	outputs, valued string
	// only has the options without one of which it changes no operand.
	only string
}

type operandRule int

const (
	noOperand operandRule = iota
	everyOperand
	// afterFirst leaves out a mode, an owner, a script or an input.
	afterFirst
	lastOperand
	// workingFolder is for a command that unpacks, unless an option names another.
	workingFolder
)

var changers = map[string]changer{
	"rm": {operands: everyOperand}, "rmdir": {operands: everyOperand}, "unlink": {operands: everyOperand}, "tee": {operands: everyOperand},
	"shred": {operands: everyOperand, valued: "n s"}, "truncate": {operands: everyOperand, valued: "s r"}, "mkfs": {operands: everyOperand, valued: "t"},
	"touch": {operands: everyOperand, valued: "d r t"}, "mkdir": {operands: everyOperand, valued: "m"}, "mkfifo": {operands: everyOperand, valued: "m"},
	"gzip": {operands: everyOperand}, "gunzip": {operands: everyOperand}, "bzip2": {operands: everyOperand}, "xz": {operands: everyOperand},
	"chmod": {operands: afterFirst}, "chown": {operands: afterFirst}, "chgrp": {operands: afterFirst},
	"uniq": {operands: afterFirst, valued: "f s w"}, "split": {operands: afterFirst, valued: "a b l n"},

	"mv":      {operands: everyOperand, outputs: "t target-directory"},
	"cp":      {operands: lastOperand, outputs: "t target-directory"},
	"ln":      {operands: lastOperand, outputs: "t target-directory"},
	"install": {operands: lastOperand, outputs: "t target-directory", valued: "g m o"},
	"rsync":   {operands: lastOperand},
	"patch":   {operands: everyOperand, outputs: "d o", valued: "i p"},
	"sed":     {operands: afterFirst, only: "i in-place"},
	"perl":    {operands: afterFirst, only: "i"},
	"tar":     {operands: workingFolder, outputs: "C directory", valued: "f file", only: "x extract"},
	"unzip":   {operands: workingFolder, outputs: "d"},
	"sort":    {outputs: "o output", valued: "k t"},
	"curl":    {operands: workingFolder, outputs: "o output output-dir D dump-header c cookie-jar", valued: "d H u X", only: "O remote-name"},
	"wget":    {operands: workingFolder, outputs: "O output-document P directory-prefix o output-file"},
}

// changedBy returns the files that a command may change. Words before it, such as `env` or `xargs`, are passed over.
func changedBy(words []string) []string {
	fed := false
	for i, word := range words {
		name, args := path.Base(word), words[i+1:]
		if fed {
			args = append(slices.Clone(args), expansion)
		}
		c, known := changers[name]
		switch {
		case name == "dd":
			return valuesAfter(args, "of=")
		case name == "openssl", name == "keytool":
			return valuesAfter(args, "-out", "-keyout", "-destkeystore", "-keystore")
		case name == "find":
			return changedByFind(args)
		case name == "tar" && len(args) > 0:
			return changedByTar(args)
		case known:
			return c.changed(args)
		case i == 0 && !slices.Contains(launchers, name):
			return nil
		}
		fed = fed || name == "xargs"
	}
	return nil
}

func (c changer) changed(args []string) (files []string) {
	parsed := getopt.Grammar{Valued: c.outputs + " " + c.valued}.Parse(args)
	operands := slices.Concat(parsed.Operands, parsed.Rest)
	for _, option := range parsed.Options {
		if slices.Contains(strings.Fields(c.outputs), option.Name) {
			files = append(files, option.Value)
		}
	}
	switch {
	case c.only != "" && !parsed.Has(strings.Fields(c.only)...):
	case c.operands == everyOperand:
		files = append(files, operands...)
	case c.operands == afterFirst && len(operands) > 0:
		files = append(files, operands[1:]...)
	case c.operands == lastOperand && len(operands) > 0 && files == nil:
		files = operands[len(operands)-1:]
	case c.operands == workingFolder && files == nil:
		files = []string{"."}
	}
	return files
}

// valuesAfter reads options that have a word for a name, with their value joined to it or next.
func valuesAfter(args []string, options ...string) (values []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if joined && slices.Contains(options, name+"=") {
			values = append(values, value)
		} else if i+1 < len(args) && slices.Contains(options, arg) {
			values = append(values, args[i+1])
		}
	}
	return values
}

func changedByFind(args []string) []string {
	runs := slices.IndexFunc(args, func(arg string) bool { return arg == "-exec" || arg == "-execdir" })
	if !slices.Contains(args, "-delete") && (runs < 0 || changedBy(args[runs+1:]) == nil) {
		return nil
	}
	if roots := args[:slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })]; len(roots) > 0 {
		return roots
	}
	return []string{"."}
}

// changedByTar allows for first options without their dash. Unless it extracts or lists, tar changes its archive.
func changedByTar(args []string) []string {
	if !strings.HasPrefix(args[0], "-") {
		args = append([]string{"-" + args[0]}, args[1:]...)
	}
	if (getopt.Grammar{Valued: "C f"}).Parse(args).Has("c", "create", "r", "append", "u", "update") {
		return changer{outputs: "f file", valued: "C"}.changed(args)
	}
	return changers["tar"].changed(args)
}
