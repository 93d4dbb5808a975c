package wiki

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/harness/runbook/internal/getopt"
	"highwater/model/scenario"
)

// systemdReads are the subcommands that leave a running service as it is.
var systemdReads = strings.Fields("status is-active is-enabled is-failed show cat list-units list-unit-files daemon-reload enable disable reset-failed")

func (p *Page) planSystemctl(c call) plan {
	args := getopt.Grammar{Valued: "s signal H host p property"}.Parse(c.words[1:])
	if host, given := args.Value("H", "host"); given {
		c.host = host
	}
	verb := append(args.Operands, "status")[0]
	if args.Has("now") {
		verb = cmp.Or(map[string]string{"enable": "start", "disable": "stop", "mask": "stop"}[verb], verb)
	}
	change, known := map[string]Change{"stop": {End: scenario.Stop}, "kill": {End: scenario.Stop}, "start": {Start: true}, "restart": restart}[verb]
	if name, given := args.Value("s", "signal"); given {
		change.End = signalNamed(name)
		known = known && change.End != ""
	}
	switch {
	case slices.Contains(systemdReads, verb):
		return onlyReads
	case isOn(args, "dry-run"):
		return dryRun
	case verb == "reboot" || verb == "poweroff" || verb == "halt":
		return p.planPower(c.with([]string{verb}))
	case !known || len(args.Operands) < 2:
		return leaveOut("this use of systemctl has no verb")
	}
	for _, unit := range args.Operands[1:] {
		name, as := p.nameOfUnit(unit, c.host)
		if name == "" {
			return leaveOut("%s is not Kafka's service", show(unit))
		}
		nodes, instead := p.resolve(as, []string{name})
		if instead != nil {
			return instead
		}
		change.Nodes = append(change.Nodes, nodes...)
	}
	return change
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
	name, as := p.nameOfUnit(unit, c.host)
	if name == "" {
		return onlyReads
	}
	return p.planLog(args, as, name)
}

// nameOfUnit returns the name that tells which node a service is, or nothing if it is not Kafka's.
func (p *Page) nameOfUnit(unit, host string) (string, naming) {
	unit = strings.TrimSuffix(unit, ".service")
	_, named := p.nodes[unit]
	_, hostNamed := p.nodes[host]
	as := aHost
	if namesController(unit) {
		as = aControllersHost
	}
	switch {
	case !named && !missing.MatchString(unit) && !soundsLikeKafka(unit):
		return "", as
	case !hostNamed && (named || numberIn(unit, aHost) != "" || varies(unit) || missing.MatchString(unit)):
		return unit, as
	}
	return cmp.Or(host, unit), as
}

func (p *Page) planLog(args getopt.Parsed, as naming, names ...string) plan {
	nodes, instead := p.resolve(as, names)
	if left, ok := instead.(leftOut); ok {
		left.reads = true
		return left
	} else if instead != nil {
		return instead
	}
	lines, _ := args.Value("tail", "lines")
	if short, given := args.Value("n"); given && lines == "" {
		lines = short
	}
	tail, _ := strconv.Atoi(lines)
	return nodeLog{nodes, max(tail, 0)}
}

// onHost is for a command that acts on the node of the machine where it runs.
func (p *Page) onHost(c call, change Change, as naming) plan {
	if c.host == "" {
		return leaveOut("the page does not say on which machine it runs: map it under `commands` in the setup")
	}
	// The end of a container's main process has its manager start it again.
	change.Start = change.Start || c.inPod && (change.End == scenario.Stop || change.End == scenario.Kill)
	return p.planChange(change, as, c.host)
}

// planPower takes a machine for a node only if its name says so.
func (p *Page) planPower(c call) plan {
	switch args := (getopt.Grammar{}).Parse(c.words[1:]); {
	case args.Has("c", "k"):
		return onlyReads
	case path.Base(c.words[0]) == "reboot" && args.Has("f", "force"):
		return p.onHost(c, crash, aPod)
	case path.Base(c.words[0]) == "reboot" || args.Has("r", "reboot"):
		change := restart
		change.assumes = "Kafka starts with the machine"
		return p.onHost(c, change, aPod)
	}
	return p.onHost(c, Change{End: scenario.Stop}, aPod)
}

// planServer reads Kafka's own scripts for a node.
func (p *Page) planServer(name string, c call) plan {
	as := aHost
	if namesController(strings.Join(c.words[1:], " ")) {
		as = aControllersHost
	}
	switch name {
	case "kafka-server-stop":
		return p.onHost(c, Change{End: scenario.Stop}, as)
	case "kafka-server-start":
		return p.onHost(c, Change{Start: true}, as)
	}
	if slices.Contains(c.words, "format") && c.host != "" && !slices.Contains(c.words, "--standalone") {
		return Change{becomes: "nothing, since Highwater formats a new volume itself", assumes: "it is given the cluster's own id"}
	}
	return leftOut{reason: "the rehearsal's nodes are formatted already", kafka: true, reads: !slices.Contains(c.words, "format")}
}

func (p *Page) planKill(c call) plan {
	signal, targets := scenario.Stop, c.words[1:]
	for ; len(targets) > 0 && strings.HasPrefix(targets[0], "-"); targets = targets[1:] {
		if targets[0] == "-s" && len(targets) > 1 {
			targets = targets[1:]
		} else if targets[0] == "-f" {
			continue
		}
		if signal = signalNamed(strings.TrimPrefix(targets[0], "-")); signal == "" {
			return leaveOut("this use of %s has no verb", c.words[0])
		}
	}
	target := strings.Join(targets, " ")
	switch byName := path.Base(c.words[0]) != "kill"; {
	case byName && soundsLikeKafka(target) && !strings.Contains(target, "kafka-"):
		return p.onHost(c, Change{End: signal}, aHost)
	case byName && target == "java", !byName && target == "1" && c.inPod:
		return p.onHost(c, Change{End: signal}, aPod)
	case !byName && c.host == "" && (strings.HasPrefix(target, "%") || strings.HasPrefix(target, "g")):
		// The interpreter calls its jobs g1, g2 and so on.
		return nothing{"a job ends with its block"}
	}
	return leaveOut("which process it signals is not known")
}

// dataFolder matches the folders in which distributions keep a node's logs, or all that is in them.
var dataFolder = regexp.MustCompile(`^(?:/[\w.-]+)*/(?:kafka-logs|kraft-\w+-logs|kafka-data|kafka/data|(?:lib|data|mnt|srv)/kafka)(?:/\*?)?$`)

// planErasure returns nil for a command that erases no node's data.
func (p *Page) planErasure(c call, names []string) plan {
	if len(names) != 1 || !dataFolder.MatchString(names[0]) {
		return nil
	}
	if p.disks > 1 {
		return leaveOut("which of a broker's disks %s is on is not known", show(names[0]))
	}
	return p.onHost(c, Change{Volume: Erased, assumes: "the folder is formatted again before the node starts"}, aHost)
}

func (p *Page) planAWS(c call) plan {
	args := getopt.Grammar{Valued: "cluster-arn broker-ids region profile output query"}.Parse(c.words[1:])
	words := append(slices.Clone(args.Operands), "", "")
	id, _ := args.Value("broker-ids")
	switch action, _, _ := strings.Cut(words[1], "-"); {
	case words[0] == "kafka" && words[1] == "reboot-broker":
		return p.planChange(restart, aHost, "broker-"+id)
	case action == "describe" || action == "list" || action == "get":
		return onlyReads
	}
	return leaveOut("this use of aws has no verb")
}

// planVoter stands in for kafka-metadata-quorum's two changes, which need the files and ids of a controller in production.
func (p *Page) planVoter(c call) plan {
	args := getopt.Grammar{Valued: "i controller-id"}.Parse(c.words)
	name, removes := args.Value("i", "controller-id")
	if name = "controller-" + name; !removes {
		name = c.host
	}
	nodes, instead := p.resolve(aControllersHost, []string{name})
	switch {
	case isOn(args, "dry-run"):
		return dryRun
	case instead != nil:
		return instead
	case !p.dynamic:
		return unclear{"the voters of a static quorum cannot change: set `quorum: dynamic` under cluster in the setup"}
	case nodes != nil && !slices.Contains(p.controllers, nodes[0]):
		return unclear{fmt.Sprintf("%s is taken for a broker: add --node %[1]s=c1, with its own number", name)}
	case removes:
		return stepping(scenario.RemoveController{Controller: scenario.Nodes(nodes...)})
	}
	return stepping(scenario.AddController{Controller: scenario.Nodes(nodes...)})
}
