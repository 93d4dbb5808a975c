package wiki

import (
	"maps"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// What is not known yet is written between private-use characters, which mean nothing to a shell.
const (
	missingFrom, missingTo = "\uE000", "\uE001"
	// unknown stands in a listing for what only running can tell, such as a command's output.
	unknown = "\uE002"
	// A listing prints what follows shownMark without quotes.
	shownMark = "\uE003"
)

var (
	// In `<in >out` and `<in 2>err`, the closing sign is a redirection of its own.
	placeholder = regexp.MustCompile(`(^|[^<])<([A-Za-z](?:[\w.:/ -]*[\w.-])?)>`)
	missing     = regexp.MustCompile(missingFrom + `([\w-]+)` + missingTo)
	notInNames  = regexp.MustCompile(`\W+`)
	shownForms  = strings.NewReplacer(missingFrom, "<", missingTo, ">", unknown, "…", shownMark, "")
)

func varies(word string) bool  { return strings.Contains(word, unknown) }
func show(word string) string  { return shownForms.Replace(word) }
func shown(word string) string { return shownMark + word }

// valueName lets --var broker-id fill <broker id>, <BROKER_ID> and $BROKER_ID alike.
func valueName(name string) string {
	return strings.ToLower(strings.ReplaceAll(notInNames.ReplaceAllString(name, "-"), "_", "-"))
}

// markPlaceholders makes each placeholder a plain word, where a shell would see redirections.
func markPlaceholders(script string) string {
	for range 2 { // Two that touch share a character of their matches.
		script = placeholder.ReplaceAllStringFunc(script, func(match string) string {
			parts := placeholder.FindStringSubmatch(match)
			if strings.HasSuffix(parts[2], " 2") {
				return match
			}
			return parts[1] + missingFrom + notInNames.ReplaceAllString(parts[2], "-") + missingTo
		})
	}
	return script
}

// fill puts values into a script that has been parsed, so that none of them can change its syntax.
func (p *Page) fill(file *syntax.File) {
	put := func(text string) string {
		return missing.ReplaceAllStringFunc(text, func(mark string) string {
			if value, given := p.values[valueName(missing.FindStringSubmatch(mark)[1])]; given {
				return value
			}
			return mark
		})
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Lit:
			n.Value = put(n.Value)
		case *syntax.SglQuoted:
			n.Value = put(n.Value)
		}
		return true
	})
}

// provided are the variables that a rehearsal sets, apart from each node's log.
var provided = strings.Fields(`BOOTSTRAP CONTROLLERS CLIENT_PROPERTIES CA_FILE KAFKA_HOME HOME TMPDIR PATH PWD OLDPWD USER HOSTNAME
	RANDOM SECONDS LINENO IFS REPLY OPTARG OPTIND UID EUID PIPESTATUS BASH_REMATCH`)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// noteVariables finds the variables that a script needs and those that it sets.
func (p *Page) noteVariables(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.ParamExp:
			if n.Param != nil && variableName.MatchString(n.Param.Value) {
				p.needed[n.Param.Value] = p.needed[n.Param.Value] || n.Exp == nil
			}
		case *syntax.Assign:
			if n.Name != nil && !n.Naked {
				p.assigned[n.Name.Value] = true
			}
		case *syntax.WordIter:
			p.assigned[n.Name.Value] = true
		case *syntax.CallExpr:
			if len(n.Args) > 0 && (n.Args[0].Lit() == "read" || n.Args[0].Lit() == "mapfile" || n.Args[0].Lit() == "readarray") {
				for _, word := range n.Args[1:] {
					p.assigned[word.Lit()] = true
				}
			}
		}
		return true
	})
}

// variables are a listing's view of the shell's.
type variables map[string]expand.Variable

func (v variables) Get(name string) expand.Variable { return v[name] }

func (v variables) Each(yield func(string, expand.Variable) bool) {
	maps.All(v)(yield)
}

func (v variables) Set(name string, value expand.Variable) error {
	v[name] = value
	return nil
}

func (v variables) put(name, value string) {
	v[name] = expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (v variables) putParams(params []string) {
	v["@"] = expand.Variable{Set: true, Kind: expand.Indexed, List: params}
	v["*"] = v["@"]
	for i := range 9 {
		if delete(v, strconv.Itoa(i+1)); i < len(params) {
			v.put(strconv.Itoa(i+1), params[i])
		}
	}
}
