package wiki

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/harness/runbook/internal/getopt"
	"highwater/internal/text"
	"highwater/model/scenario"
)

// Change is what a command does to nodes. The zero value only lets the cluster settle.
type Change struct {
	Nodes []scenario.NodeID
	// End is a signal for the nodes, after which Start has those that are down come back.
	End   scenario.Signal
	Start bool
	// Blank has the nodes come back on new volumes when they next start.
	Blank bool
	// Action is a verb that needs none of that.
	Action scenario.Action
}

func (c Change) describe() (Action, string) {
	if c.Action != nil {
		return Verb, scenario.Step{Action: c.Action}.String()
	}
	var verbs []string
	if c.End != "" {
		verbs = append(verbs, string(c.End))
	}
	if c.Start {
		verbs = append(verbs, "start")
	}
	nodes := "a node that is known only when it runs"
	if c.Nodes != nil {
		nodes = scenario.Nodes(c.Nodes...).String()
	}
	if c.Blank {
		return Verb, "replace " + nodes + ", when it next starts"
	}
	return Verb, strings.Join(verbs, " and ") + " " + nodes
}

var (
	kafkaWord = regexp.MustCompile(`(?i)kafka|broker|controller|kraft|confluent-server`)
	// otherWord names what runs beside Kafka, often under a name with kafka in it.
	otherWord = regexp.MustCompile(`(?i)(^|[^a-z])(zookeeper|zk|zoo|connect|exporter|ui|registry|mirror|mirrormaker|mm|cruise|operator|` +
		`client|consumer|producer|bridge|rest|proxy|manager)([^a-z]|$)`)
	digits = regexp.MustCompile(`\d+`)
)

func soundsLikeKafka(name string) bool {
	return kafkaWord.MatchString(name) && !otherWord.MatchString(name)
}

// lastNumber passes over a host's domain, as in kafka-2.eu-west-1.example.
func lastNumber(name string) string {
	if label, _, _ := strings.Cut(name, "."); strings.Trim(label, "0123456789") != "" {
		name = label
	}
	numbers := digits.FindAllString(name, -1)
	if numbers == nil {
		return ""
	}
	return numbers[len(numbers)-1]
}

// resolve returns the nodes with some names, or else what becomes of their command. It returns neither for names that vary.
func (p *Page) resolve(names []string) (nodes []scenario.NodeID, instead plan) {
	if len(names) == 0 {
		return nil, leaveOut("it names no single node")
	}
	for _, name := range names {
		id, named := p.nodes[name]
		number, err := strconv.ParseInt(lastNumber(name), 10, 32)
		switch {
		case named:
		case missing.MatchString(name):
			return nil, unclear{"it has no node"}
		case otherWord.MatchString(name):
			return nil, leaveOut("%s is not taken for a node: if it is one, add --node %[1]s=ID", show(name))
		case varies(name):
			return nil, nil
		case err != nil:
			return nil, leaveOut("%s has no number: if it is a node, add --node %[1]s=ID", show(name))
		default:
			id = p.numbered(name, scenario.NodeID(number))
		}
		if !slices.Contains(p.brokers, id) && !slices.Contains(p.controllers, id) {
			if !soundsLikeKafka(name) {
				return nil, leaveOut("%s is not taken for a node: if it is one, add --node %[1]s=ID", show(name))
			}
			return nil, unclear{fmt.Sprintf("the number in %s is no node's (the cluster has %s): change the setup, or add --node %[1]s=ID", name, p.nodeNames())}
		}
		nodes = append(nodes, id)
	}
	return nodes, nil
}

// numbered takes the 2 of controller-2 for c2, where controllers are nodes of their own.
func (p *Page) numbered(name string, number scenario.NodeID) scenario.NodeID {
	if p.namesController(name) && number < scenario.FirstControllerID {
		return scenario.FirstControllerID + number - 1
	}
	return number
}

func (p *Page) namesController(name string) bool {
	return strings.Contains(strings.ToLower(name), "controller") && !slices.Contains(p.brokers, p.controllers[0])
}

func (p *Page) nodeNames() string {
	var names []string
	for _, id := range slices.Concat(p.brokers, p.controllers) {
		if name := scenario.NodeName(id); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return text.List(names, 20)
}

func (p *Page) planChange(change Change, names ...string) plan {
	var instead plan
	if change.Nodes, instead = p.resolve(names); instead != nil {
		return instead
	}
	return change
}

// planRoll takes the name of a set of pods for all brokers or all controllers. A deployment for each node is named like that node.
func (p *Page) planRoll(to scenario.Version, names []string) plan {
	roll := scenario.Roll{How: scenario.Stop, WaitForISR: true, To: to}
	if len(names) == 1 && soundsLikeKafka(names[0]) && !strings.HasSuffix(names[0], "-"+lastNumber(names[0])) && !varies(names[0]) {
		if _, named := p.nodes[names[0]]; !named {
			if p.namesController(names[0]) {
				roll.Nodes = scenario.Nodes(p.controllers...)
			}
			return Change{Action: roll}
		}
	}
	nodes, instead := p.resolve(names)
	if instead != nil {
		return instead
	}
	if nodes == nil {
		return Change{End: scenario.Stop, Start: true}
	}
	roll.Nodes = scenario.Nodes(nodes...)
	return Change{Action: roll}
}

// planVoter stands in for kafka-metadata-quorum's two changes, which need the files and ids of a controller in production.
func (p *Page) planVoter(c call) plan {
	name := c.host
	id, removes := getopt.Grammar{Valued: "i controller-id"}.Parse(c.words).Value("i", "controller-id")
	if removes {
		name = "controller-" + id
	}
	nodes, instead := p.resolve([]string{name})
	switch {
	case instead != nil:
		return instead
	case !p.dynamic:
		return unclear{"the voters of a static quorum cannot change: set `quorum: dynamic` under cluster in the setup"}
	case nodes != nil && !slices.Contains(p.controllers, nodes[0]):
		return unclear{fmt.Sprintf("%s is taken for a broker: add --node %[1]s=c1, with its own number", name)}
	case removes:
		return Change{Action: scenario.RemoveController{Controller: scenario.Nodes(nodes...)}}
	}
	return Change{Action: scenario.AddController{Controller: scenario.Nodes(nodes...)}}
}
