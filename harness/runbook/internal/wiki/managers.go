package wiki

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/model/scenario"
)

var kubectlGrammar = grammar{valued: "n namespace c container context kubeconfig l selector o output f filename tail since since-time " +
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
		g.valued = strings.Replace(g.valued, " f ", " ", 1)
	}
	args := g.parse(c.words[1:])
	words := append(slices.Clone(args.operands), "", "")
	kind, names := resources(args.operands[min(1, len(args.operands)):])
	switch verb := words[0] + " " + words[1]; {
	case (words[0] == "exec" || words[0] == "run") && len(args.operands) > 1 && len(args.operands)+len(args.rest) > 2:
		c.host = words[1][strings.LastIndex(words[1], "/")+1:]
		return p.plan(c.with(slices.Concat(args.operands[2:], args.rest)))
	case args.has("dry-run"):
	case words[0] == "logs" && words[1] != "":
		return p.planLog(args, words[1][strings.LastIndex(words[1], "/")+1:])
	case words[0] == "delete" && slices.Contains(podKinds, kind):
		if grace, _ := args.value("grace-period"); args.has("force", "now") || grace == "0" {
			return p.planChange(Change{End: scenario.Kill, Start: true}, names...)
		}
		return p.planChange(Change{End: scenario.Stop, Start: true}, names...)
	case words[0] == "delete" && slices.Contains(claimKinds, kind):
		return p.planChange(Change{Blank: true}, names...)
	case verb == "rollout restart":
		_, names = resources(args.operands[2:])
		return p.planRoll(scenario.Version{}, names)
	case verb == "set image":
		return p.planImage(args.operands[2:])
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
	words := grammar{"H host c context config l log-level", true}.parse(c.words[1:]).operands
	switch {
	case len(words) > 0 && words[0] == "compose":
		return p.planCompose(c.with(words))
	case len(words) > 0 && words[0] == "container":
		words = words[1:]
	}
	return p.planContainer(c, words)
}

func (p *Page) planCompose(c call) plan {
	return p.planContainer(c, grammar{"f file p project-name profile env-file project-directory", true}.parse(c.words[1:]).operands)
}

func (p *Page) planContainer(c call, words []string) plan {
	if len(words) == 0 {
		words = []string{""}
	}
	args := grammar{valued: "t time timeout s signal n tail since until"}.parse(words[1:])
	switch words[0] {
	case "exec", "run":
		inner := grammar{"e env env-file u user w workdir index name network net v volume p publish entrypoint platform", true}.parse(words[1:])
		if len(inner.operands) > 1 && !inner.has("entrypoint") {
			c.host = inner.operands[0]
			return p.plan(c.with(inner.operands[1:]))
		}
	case "logs":
		return p.planLog(grammar{valued: "n tail since until"}.parse(words[1:]), grammar{valued: "n tail since until"}.parse(words[1:]).operands...)
	case "up":
		return p.planChange(Change{Start: true}, args.operands...)
	case "pause", "unpause":
		return p.planChange(Change{End: map[string]scenario.Signal{"pause": scenario.Pause, "unpause": scenario.Resume}[words[0]]}, args.operands...)
	case "stop", "kill", "start", "restart":
		return p.planSignal(words[0], args, scenario.Kill, args.operands)
	}
	return leaveOut("of docker, only exec, logs, up, start, stop, restart, kill, pause and unpause are rehearsed")
}

// planSignal reads a verb that docker and systemctl share. Their `kill` sends different signals by default.
func (p *Page) planSignal(verb string, args parsed, kill scenario.Signal, names []string) plan {
	change := map[string]Change{"stop": {End: scenario.Stop}, "start": {Start: true}, "restart": {End: scenario.Stop, Start: true}, "kill": {End: kill}}[verb]
	if signal, given := args.value("s", "signal"); given {
		known := map[string]scenario.Signal{"KILL": scenario.Kill, "9": scenario.Kill, "TERM": scenario.Stop, "15": scenario.Stop, "STOP": scenario.Pause, "CONT": scenario.Resume}
		if change.End = known[strings.TrimPrefix(strings.ToUpper(signal), "SIG")]; change.End == "" {
			return leaveOut("the signal %s has no verb", show(signal))
		}
	}
	return p.planChange(change, names...)
}

func (p *Page) planSystemctl(c call) plan {
	args := grammar{valued: "s signal H host"}.parse(c.words[1:])
	if host, given := args.value("H", "host"); given {
		c.host = host
	}
	if len(args.operands) < 2 || !slices.Contains([]string{"stop", "start", "restart", "kill"}, args.operands[0]) {
		return leaveOut("of systemctl, only start, stop, restart and kill are rehearsed")
	}
	names := make([]string, len(args.operands)-1)
	for i, unit := range args.operands[1:] {
		if names[i] = p.nameOfUnit(unit, c.host); names[i] == "" {
			return leaveOut("%s is not Kafka's service", show(unit))
		}
	}
	return p.planSignal(args.operands[0], args, scenario.Stop, names)
}

func (p *Page) planService(c call) plan {
	if len(c.words) != 3 {
		return leaveOut("of service, only start, stop and restart are rehearsed")
	}
	return p.planSystemctl(c.with([]string{"systemctl", c.words[2], c.words[1]}))
}

func (p *Page) planJournal(c call) plan {
	args := grammar{valued: "u unit n lines S since U until p priority o output"}.parse(c.words[1:])
	unit, _ := args.value("u", "unit")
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

func (p *Page) planLog(args parsed, names ...string) plan {
	nodes, instead := p.resolve(names)
	if instead != nil {
		return instead
	}
	lines, _ := args.value("tail", "lines")
	if short, given := args.value("n"); given && !args.has("tail") && lastNumber(short) == short {
		lines = cmp.Or(lines, short)
	}
	tail, _ := strconv.Atoi(lines)
	return nodeLog{nodes, max(tail, 0)}
}
