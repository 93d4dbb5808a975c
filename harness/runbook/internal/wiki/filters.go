package wiki

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/runbook/internal/getopt"
)

// A filter is a program that only turns text into text, as long as it is given none but these options.
type filter struct {
	// flags take no value, and valued one that is not a file.
	flags, valued string
	// operands says what they are, after a script if the filter takes one.
	operands argumentKind
	// script, if set, reports whether the first operand or the value of -e is harmless.
	script func(string) bool
}

func anything(string) bool { return true }

var grep = filter{
	"E F G P i v w x c l L n o q s h H a color colour ignore-case invert-match count only-matching extended-regexp line-buffered quiet",
	"e m A B C", fileToRead, anything,
}

var filters = map[string]filter{
	"grep": grep, "egrep": grep, "fgrep": grep,
	"awk":      {"", "F v", fileToRead, harmlessAwk},
	"sed":      {"n E r u", "e", fileToRead, harmlessSed.MatchString},
	"jq":       {"r c n e s R S j M C raw-output compact-output null-input slurp raw-input", "", fileToRead, harmlessJq},
	"cat":      {"n b s A E T v", "", fileToRead, nil},
	"head":     {"q v", "n c lines bytes", fileToRead, nil},
	"tail":     {"q v f F", "n c lines bytes", fileToRead, nil},
	"wc":       {"l w c m", "", fileToRead, nil},
	"sort":     {"n r u h f b g V s", "k t", fileToRead, nil},
	"uniq":     {"c d u i", "f s", fileToWrite, nil},
	"cut":      {"s", "d f c b", fileToRead, nil},
	"paste":    {"s", "d", fileToRead, nil},
	"column":   {"t", "s", fileToRead, nil},
	"diff":     {"u q w b i y", "", fileToRead, nil},
	"comm":     {"1 2 3", "", fileToRead, nil},
	"nl":       {"", "", fileToRead, nil},
	"tac":      {"", "", fileToRead, nil},
	"bc":       {"l q", "", fileToRead, nil},
	"tee":      {"a", "", fileToWrite, nil},
	"tr":       {"d s c", "", plain, nil},
	"seq":      {"w", "s f", plain, nil},
	"basename": {"", "", plain, nil},
	"dirname":  {"", "", plain, nil},
	// An operand that is no format would set the clock.
	"date": {"u", "d", plain, func(format string) bool { return strings.HasPrefix(format, "+") }},
}

// writingFilters have options with which they change a file or the machine.
var writingFilters = strings.Fields("sed awk sort uniq tee date")

// lineCount is the old way to write -n, as in `head -5`.
var lineCount = regexp.MustCompile(`^-\d+$`)

// planFilter writes the arguments anew, so that the program cannot read them in another way than this did.
func planFilter(name string, c call) plan {
	f, words := filters[name], slices.Clone(c.words[1:])
	if (name == "head" || name == "tail") && len(words) > 0 && lineCount.MatchString(words[0]) {
		words[0] = "-n" + words[0][1:]
	}
	run := program{name: name, limit: c.limit}
	// These two options of jq take two values each.
	for i := 0; name == "jq" && i+2 < len(words); i++ {
		if words[i] == "--arg" || words[i] == "--argjson" {
			run.add(words[i : i+3]...)
			words, i = slices.Delete(words, i, i+3), i-1
		}
	}
	args := getopt.Grammar{Valued: f.valued}.Parse(words)
	operands := slices.Concat(args.Operands, args.Rest)
	for _, o := range args.Options {
		switch dashes := "--"[:min(len(o.Name), 2)]; {
		case slices.Contains(strings.Fields(f.flags), o.Name):
			run.add(dashes + o.Name)
		case !slices.Contains(strings.Fields(f.valued), o.Name):
			reason := fmt.Sprintf("%s is not rehearsed with its option %s%s", name, dashes, show(o.Name))
			return leftOut{reason: reason, reads: !slices.Contains(writingFilters, name)}
		case o.Name == "e" && !f.script(o.Value), name == "awk" && awkWord.MatchString(o.Value):
			return leaveOut("this %s script may do more than filter text", name)
		default:
			run.add(dashes+o.Name, o.Value)
		}
	}
	if name != "jq" {
		// jq 1.6 takes no `--` before its filter. Its files are given by their full paths.
		run.add("--")
	}
	if scripted := name != "jq" && args.Has("e"); f.script != nil && !scripted && len(operands) > 0 {
		if !f.script(operands[0]) || name == "date" && len(operands) > 1 {
			return leaveOut("this %s script may do more than filter text", name)
		}
		run.add(operands[0])
		operands = operands[1:]
	}
	for _, operand := range operands {
		if f.operands == plain || operand == "-" {
			run.add(operand)
		} else {
			run.args = append(run.args, argument{kind: f.operands, file: operand})
		}
	}
	run.endless = name == "tail" && args.Has("f", "F")
	return run
}

func harmlessJq(script string) bool {
	return !jqModule.MatchString(script) && !strings.HasPrefix(script, "-")
}

// jqModule matches the only words by which jq reads a file that is not among its arguments.
var jqModule = regexp.MustCompile(`\b(import|include|modulemeta)\b`)

// harmlessSed matches a script of substitutions, and of commands that print, delete, quit or move between lines.
// A delimiter may not stand in brackets, where GNU's sed and BSD's differ on it.
var harmlessSed = func() *regexp.Regexp {
	pattern := func(d string) string {
		return `(?:\\.|\[\^?(?:\[:\w+:\]|[^\]\[^\n` + d + `])+\]|[^\\\[\n` + d + `])*`
	}
	var substitutions []string
	for _, d := range []string{"/", `\|`, "#", ",", "@"} {
		substitutions = append(substitutions, "s"+d+pattern(d)+d+`(?:\\.|[^\\\n`+d+`])*`+d+`[gpiI\d]*`)
	}
	address := `(?:\d+|\$|/` + pattern("/") + `/)`
	lines := `(?:` + address + `(?:,` + address + `)?!? *)?`
	command := `(?:` + lines + `\{\s*)*` + lines + `(?:[pdq=nNPDhHgGx]|` + strings.Join(substitutions, "|") + `)(?:[;\s]*\})*`
	return regexp.MustCompile(`^\s*` + command + `(?: *[;\n]\s*` + command + `)*[;\s]*$`)
}()

var (
	// awkWord matches, even in a string, all by which awk reaches a file or a program, but for the redirection of a print.
	awkWord  = regexp.MustCompile(`system|getline|ARG[VC]|SYMTAB|extension|@|\\\n`)
	awkPrint = regexp.MustCompile(`printf?`)
	// awkArguments matches what may follow print, up to the statement's end. A slash must be one that can only divide.
	awkArguments = regexp.MustCompile(`^(?:"(?:\\.|[^"\\\n])*"|(?:[\d)\]]|\b(?:sum|total|count|lag|size)) */|[\w\s$,()\[\]+*%.!=<?:&^-])*(?:[;}]|$)`)
)

func harmlessAwk(script string) bool {
	for _, at := range awkPrint.FindAllStringIndex(script, -1) {
		if !awkArguments.MatchString(script[at[1]:]) {
			return false
		}
	}
	return !awkWord.MatchString(script)
}
