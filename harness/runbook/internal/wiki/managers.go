package wiki

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/harness/runbook/internal/getopt"
	"highwater/model/scenario"
)

var kubectlGrammar = getopt.Grammar{Valued: "n namespace c container context kubeconfig l selector o output f filename tail since since-time " +
	"timeout grace-period image restart env as field-selector"}

var (
	podKinds   = strings.Fields("po pod pods")
	claimKinds = strings.Fields("pvc persistentvolumeclaim persistentvolumeclaims")
)

// resources reads `pod a b` and `pod/a pod/b`, of which a last `NAME=VALUE` is no part.
func resources(words []string) (kind string, names []string) {
	for i, word := range words {
		before, name, joined := strings.Cut(word, "/")
		switch {
		case strings.Contains(word, "="):
		case joined && kind != "" && before != kind:
			return "", nil
		case joined:
			kind, names = before, append(names, name)
		case i == 0:
			kind = word
		default:
			names = append(names, word)
		}
	}
	return strings.ToLower(kind), names
}

func (p *Page) planKubectl(c call) plan {
	g := kubectlGrammar
	if slices.Contains(c.words, "logs") {
		// There, -f is --follow.
		g.Valued = strings.Replace(g.Valued, " f ", " ", 1)
	}
	args := g.Parse(c.words[1:])
	words := append(slices.Clone(args.Operands), "", "")
	kind, names := resources(args.Operands[min(1, len(args.Operands)):])
	switch verb := words[0] + " " + words[1]; {
	case (words[0] == "exec" || words[0] == "run") && len(args.Operands) > 1 && len(args.Operands)+len(args.Rest) > 2:
		c.host = words[1][strings.LastIndex(words[1], "/")+1:]
		return p.plan(c.with(slices.Concat(args.Operands[2:], args.Rest)))
	case args.Has("dry-run"):
	case words[0] == "logs" && words[1] != "":
		return p.planLog(args, words[1][strings.LastIndex(words[1], "/")+1:])
	case words[0] == "delete" && slices.Contains(podKinds, kind):
		if grace, _ := args.Value("grace-period"); args.Has("force", "now") || grace == "0" {
			return p.planChange(Change{End: scenario.Kill, Start: true}, names...)
		}
		return p.planChange(Change{End: scenario.Stop, Start: true}, names...)
	case words[0] == "delete" && slices.Contains(claimKinds, kind):
		return p.planChange(Change{Blank: true}, names...)
	case verb == "rollout restart":
		_, names = resources(args.Operands[2:])
		return p.planRoll(scenario.Version{}, names)
	case verb == "set image":
		return p.planImage(args.Operands[2:])
	}
	return leaveOut("of kubectl, only exec, logs, delete pod, delete pvc, rollout restart and set image are rehearsed")
}

var imageVersion = regexp.MustCompile(`(?:apache/kafka|bitnami\w*/kafka):(\d+\.\d+(?:\.\d+)?)|-kafka-(\d+\.\d+\.\d+)$`)

func (p *Page) planImage(words []string) plan {
	all := strings.Join(words, " ")
	match := imageVersion.FindStringSubmatch(all)
	switch {
	case missing.MatchString(all):
		return unclear{"it has no image"}
	case match == nil:
		return leaveOut("the image's name does not tell a version of Apache Kafka")
	}
	version, err := scenario.ParseVersion(match[1] + match[2])
	if err != nil {
		return leaveOut("%v", err)
	}
	_, names := resources(words)
	return p.planRoll(version, names)
}

func (p *Page) planDocker(c call) plan {
	words := getopt.Grammar{Valued: "H host c context config l log-level", Ordered: true}.Parse(c.words[1:]).Operands
	switch {
	case len(words) > 0 && words[0] == "compose":
		return p.planCompose(c.with(words))
	case len(words) > 0 && words[0] == "container":
		words = words[1:]
	}
	return p.planContainer(c, words)
}

func (p *Page) planCompose(c call) plan {
	return p.planContainer(c, getopt.Grammar{Valued: "f file p project-name profile env-file project-directory", Ordered: true}.Parse(c.words[1:]).Operands)
}

func (p *Page) planContainer(c call, words []string) plan {
	if len(words) == 0 {
		words = []string{""}
	}
	args := getopt.Grammar{Valued: "t time timeout s signal n tail since until"}.Parse(words[1:])
	switch words[0] {
	case "exec", "run":
		const valued = "e env env-file u user w workdir index name network net v volume p publish entrypoint platform"
		inner := getopt.Grammar{Valued: valued, Ordered: true}.Parse(words[1:])
		if len(inner.Operands) > 1 && !inner.Has("entrypoint") {
			c.host = inner.Operands[0]
			return p.plan(c.with(inner.Operands[1:]))
		}
	case "logs":
		return p.planLog(getopt.Grammar{Valued: "n tail since until"}.Parse(words[1:]), getopt.Grammar{Valued: "n tail since until"}.Parse(words[1:]).Operands...)
	case "up":
		return p.planChange(Change{Start: true}, args.Operands...)
	case "pause", "unpause":
		return p.planChange(Change{End: map[string]scenario.Signal{"pause": scenario.Pause, "unpause": scenario.Resume}[words[0]]}, args.Operands...)
	case "stop", "kill", "start", "restart":
		return p.planSignal(words[0], args, scenario.Kill, args.Operands)
	}
	return leaveOut("of docker, only exec, logs, up, start, stop, restart, kill, pause and unpause are rehearsed")
}

// planSignal reads a verb that docker and systemctl share. Their `kill` sends different signals by default.
func (p *Page) planSignal(verb string, args getopt.Parsed, kill scenario.Signal, names []string) plan {
	change := map[string]Change{"stop": {End: scenario.Stop}, "start": {Start: true}, "restart": {End: scenario.Stop, Start: true}, "kill": {End: kill}}[verb]
	if signal, given := args.Value("s", "signal"); given {
		known := map[string]scenario.Signal{"KILL": scenario.Kill, "9": scenario.Kill, "TERM": scenario.Stop, "15": scenario.Stop, "STOP": scenario.Pause, "CONT": scenario.Resume}
		if change.End = known[strings.TrimPrefix(strings.ToUpper(signal), "SIG")]; change.End == "" {
			return leaveOut("the signal %s has no verb", show(signal))
		}
	}
	return p.planChange(change, names...)
}

func (p *Page) planSystemctl(c call) plan {
	args := getopt.Grammar{Valued: "s signal H host"}.Parse(c.words[1:])
	if host, given := args.Value("H", "host"); given {
		c.host = host
	}
	if len(args.Operands) < 2 || !slices.Contains([]string{"stop", "start", "restart", "kill"}, args.Operands[0]) {
		return leaveOut("of systemctl, only start, stop, restart and kill are rehearsed")
	}
	names := make([]string, len(args.Operands)-1)
	for i, unit := range args.Operands[1:] {
		if names[i] = p.nameOfUnit(unit, c.host); names[i] == "" {
			return leaveOut("%s is not Kafka's service", show(unit))
		}
	}
	return p.planSignal(args.Operands[0], args, scenario.Stop, names)
}

func (p *Page) planService(c call) plan {
	if len(c.words) != 3 {
		return leaveOut("of service, only start, stop and restart are rehearsed")
	}
	return p.planSystemctl(c.with([]string{"systemctl", c.words[2], c.words[1]}))
}

func (p *Page) planJournal(c call) plan {
	args := getopt.Grammar{Valued: "u unit n lines S since U until p priority o output"}.Parse(c.words[1:])
	unit, _ := args.Value("u", "unit")
	name := p.nameOfUnit(unit, c.host)
	if name == "" {
		return leaveOut("only the journal of Kafka's service is rehearsed")
	}
	return p.planLog(args, name)
}

// nameOfUnit returns the name that tells which node a service is, or nothing if it is not Kafka's.
func (p *Page) nameOfUnit(unit, host string) string {
	unit = strings.TrimSuffix(unit, ".service")
	_, named := p.nodes[unit]
	_, hostNamed := p.nodes[host]
	switch {
	case !named && !missing.MatchString(unit) && !soundsLikeKafka(unit):
		return ""
	case !hostNamed && (named || lastNumber(unit) != "" || varies(unit) || missing.MatchString(unit)):
		return unit
	}
	return cmp.Or(host, unit)
}

func (p *Page) planLog(args getopt.Parsed, names ...string) plan {
	nodes, instead := p.resolve(names)
	if instead != nil {
		return instead
	}
	lines, _ := args.Value("tail", "lines")
	if short, given := args.Value("n"); given && !args.Has("tail") && lastNumber(short) == short {
		lines = cmp.Or(lines, short)
	}
	tail, _ := strconv.Atoi(lines)
	return nodeLog{nodes, max(tail, 0)}
}
