// Package shell checks and runs the shell blocks of a runbook, and keeps their Kafka commands on
// the rehearsal's cluster. It guards against mistakes, and is no sandbox.
package shell

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"highwater/harness/internal/launch/distribution"
	"highwater/internal/input"
)

// Script is the commands of one block. Line i of Text is line Line+i of File.
type Script struct {
	File string
	Line int
	Text string
}

// These say which arguments hold an address. The wrappers use them too, so they must be POSIX expressions as well.
// Kafka's parsers take one dash for two, and some take any unambiguous start of an option.
const (
	addressOption = `^(--?(bo|boo|boot[a-z-]*|zo|zoo[a-z]*)|-b|-C)$`
	// In some commands this option lists broker ids, which have no colon.
	brokerListOption = `^--?broker-(l|li|lis|list)?$`
	// These are kcat's options with an address, a file of settings or one setting, after any of those that take no value.
	kcatOption     = `^-[CPLQeEOqvTuZlVhJU]*([bFX])(.*)$`
	addressSetting = `(bootstrap\.servers|bootstrap\.controllers|metadata\.broker\.list|zookeeper\.connect)`
)

var (
	isAddressOption    = regexp.MustCompile(addressOption)
	isBrokerListOption = regexp.MustCompile(brokerListOption)
	isKcatOption       = regexp.MustCompile(kcatOption)
	isAddressSetting   = regexp.MustCompile(`^(?:-[a-zA-Z]*X|--?[a-z.-]+=)?` + addressSetting + `=(.*)$`)
	isKafkaCommand     = regexp.MustCompile(`^(kafka-[a-z-]+|zookeeper-[a-z-]+|kcat|kafkacat)(\.sh|\.bat)?$`)
	placeholder        = regexp.MustCompile(`<[A-Za-z][\w.: -]*>`)
	leadingPlaceholder = regexp.MustCompile(`^` + placeholder.String())
	fixedPort          = regexp.MustCompile(`:\d+$`)
)

var (
	// launchers run the command that is among their arguments.
	launchers = strings.Fields("command env exec nice nohup setsid stdbuf time timeout watch xargs")
	// outsiders act on other machines or on this one's services, where no wrapper sees what they do.
	outsiders = strings.Fields(`ssh scp sudo su doas systemctl service pkill killall docker docker-compose podman
		kubectl oc helm ansible ansible-playbook terraform aws gcloud az confluent rpk`)
	wrapperFolders = []string{"", "bin/", "./bin/", "$KAFKA_HOME/bin/"}
)

// expansion stands for a part of a word that only running the script can tell.
const expansion = "\x00"

// maxBrackets bounds the depth of the parser's recursion.
const maxBrackets = 2000

// Check says what bash cannot read in a script, and where its text shows that it would reach past the rehearsal's cluster.
func (s Script) Check() (problems []error) {
	if strings.Count(s.Text, "(")+strings.Count(s.Text, "{") > maxBrackets {
		return []error{s.errorf(1, "the block has more than %d brackets, which is the limit: split it", maxBrackets)}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(s.Text), "")
	if err != nil {
		line, text := uint(1), err.Error()
		if failure, ok := errors.AsType[syntax.ParseError](err); ok {
			line, text = max(failure.Pos.Line(), 1), failure.Text
		} else if failure, ok := errors.AsType[syntax.LangError](err); ok {
			line, text = max(failure.Pos.Line(), 1), "it has no "+failure.Feature
		}
		if lines := strings.Split(s.Text, "\n"); int(line) <= len(lines) && placeholder.MatchString(lines[line-1]) {
			return []error{s.unfilled(line, placeholder.FindString(lines[line-1]))}
		}
		return []error{s.errorf(line, "bash cannot read this (%s): correct it, or mark the block `skip`", text)}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			for _, redirect := range n.Redirs {
				rest := s.Text[min(int(redirect.OpPos.Offset()), len(s.Text)):]
				// In `<in >out` and `<in 2>err`, the closing sign is a redirection of its own.
				if text := leadingPlaceholder.FindString(rest); text != "" && !strings.HasSuffix(text, " >") && !strings.HasSuffix(text, " 2>") {
					problems = append(problems, s.unfilled(redirect.Pos().Line(), text))
				}
			}
		case *syntax.CallExpr:
			problems = append(problems, s.checkCall(n.Args))
		case *syntax.Assign:
			problems = append(problems, s.checkAssignment(n))
		}
		return true
	})
	return slices.DeleteFunc(problems, func(problem error) bool { return problem == nil })
}

func (s Script) errorf(line uint, format string, args ...any) error {
	return input.Errorf(s.File, s.Line+int(line)-1, format, args...)
}

func (s Script) unfilled(line uint, text string) error {
	return s.errorf(line, "%s is a placeholder, which bash takes for a redirection: write the value, or \"$BOOTSTRAP\" for an address", text)
}

// flatten returns a word without its quotes. Parts that vary become what expand makes of them.
func flatten(parts []syntax.WordPart, expand func(name string) string) string {
	var text strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(p.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(p.Value)
		case *syntax.DblQuoted:
			text.WriteString(flatten(p.Parts, expand))
		case *syntax.ParamExp:
			if p.Param == nil {
				text.WriteString(expansion)
			} else {
				text.WriteString(expand(p.Param.Value))
			}
		default:
			text.WriteString(expansion)
		}
	}
	return text.String()
}

func hidden(string) string     { return expansion }
func named(name string) string { return "$" + name }

func (s Script) checkCall(words []*syntax.Word) error {
	var tool string
	for i, word := range words {
		folder, name := path.Split(flatten(word.Parts, named))
		line, bare := word.Pos().Line(), strings.TrimSuffix(name, ".sh")
		switch {
		case slices.Contains(outsiders, name):
			return s.errorf(line, "%s would act outside the rehearsal's cluster: mark this block `skip`, "+
				"and give its effect in a highwater block, such as `stop: 2` or `roll: {}`", name)
		case !isKafkaCommand.MatchString(name):
		case !isKcat(name) && bare != distribution.RunClass && !slices.Contains(distribution.ToolNames(), bare):
			return s.errorf(line, "a rehearsal has no %s: mark this block `skip`, and give its effect in a highwater block. It has %s",
				name, strings.Join(distribution.ToolNames(), ", "))
		case !slices.Contains(wrapperFolders, folder):
			return s.errorf(line, "this path leads past the rehearsal's own %s, so its address cannot be checked: write %[1]s or \"$KAFKA_HOME\"/bin/%[1]s", name)
		default:
			tool = name
		}
		if tool != "" || i == 0 && !slices.Contains(launchers, name) {
			break
		}
	}
	for i, word := range words {
		next := expansion
		if i+1 < len(words) {
			next = flatten(words[i+1].Parts, hidden)
		}
		if address := fixedAddress(addressesIn(tool, flatten(word.Parts, hidden), next)); address != "" {
			return s.errorf(word.Pos().Line(), "%s is aimed at %s, which is not the rehearsal's cluster: write \"$BOOTSTRAP\", or mark the block `skip`",
				cmp.Or(tool, "this command"), address)
		}
	}
	return nil
}

func isKcat(name string) bool { return name == "kcat" || name == "kafkacat" }

// addressesIn returns the list of addresses that an argument gives, alone or with the next.
func addressesIn(tool, argument, next string) string {
	option, value, joined := strings.Cut(argument, "=")
	if !joined {
		value = next
	}
	setting, short := isAddressSetting.FindStringSubmatch(argument), isKcatOption.FindStringSubmatch(argument)
	switch {
	case tool != "" && setting != nil:
		return setting[2]
	case isKcat(tool) && short != nil && short[1] == "b":
		return cmp.Or(short[2], next)
	case isKcat(tool):
		return ""
	case tool == "" && option != "--bootstrap-server" && option != "--bootstrap-controller" && option != "--zookeeper":
		return ""
	case isAddressOption.MatchString(option), isBrokerListOption.MatchString(option) && strings.Contains(value, ":"):
		return value
	}
	return ""
}

// fixedAddress returns the first address that cannot be the cluster's, whose ports are chosen as it starts.
func fixedAddress(list string) string {
	for address := range strings.SplitSeq(list, ",") {
		if address != "" && (!strings.Contains(address, expansion) || fixedPort.MatchString(address)) {
			return fmt.Sprintf("%q", strings.ReplaceAll(address, expansion, "…"))
		}
	}
	return ""
}

// checkAssignment keeps the variables that lead to the cluster and to the wrappers.
func (s Script) checkAssignment(assign *syntax.Assign) error {
	if assign.Name == nil || assign.Value == nil || assign.Append {
		return nil
	}
	name, value, line := assign.Name.Value, flatten(assign.Value.Parts, named), assign.Pos().Line()
	switch {
	case name == "BOOTSTRAP" && fixedAddress(flatten(assign.Value.Parts, hidden)) != "", name == "KAFKA_HOME" && value != "$KAFKA_HOME":
		return s.errorf(line, "this points %s away from the rehearsal: write %[1]s=${%[1]s:-VALUE}, which serves in production too", name)
	case name == "PATH" && !strings.HasPrefix(value+":", "$PATH:") && value != "$KAFKA_HOME/bin:$PATH":
		return s.errorf(line, "this could put other Kafka commands before the rehearsal's own: write PATH=$PATH:FOLDER")
	}
	return nil
}
