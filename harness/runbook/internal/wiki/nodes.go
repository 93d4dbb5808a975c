package wiki

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
)

// A naming is a kind of name, by what else is known of its bearer.
type naming int

const (
	// aPod is a pod, a container or a volume. Only its name tells whether it is Kafka's.
	aPod naming = iota
	// aHost is a machine on which the command itself shows Kafka to run.
	aHost
	// aControllersHost is one on which it shows a controller to run.
	aControllersHost
)

const (
	kafkaWords = `(?:kafka|broker|controller|kraft|confluent-server)s?`
	// roleWords may stand between those and a node's number.
	roleWords = `(?:[-_]?(?:nodes?|pool|server|cluster|main|mixed|combined|dual-role|prod|data|[a-z]\b))*`
)

var (
	kafkaWord = regexp.MustCompile(`(?i)` + kafkaWords)
	// otherWord names what runs beside Kafka, often under a name with one of those words in it.
	otherWord = regexp.MustCompile(`(?i)(^|[^a-z])(zookeeper|zk|zoo|connect|exporter|ui|registry|mirror|mirrormaker|mm|cruise|operator|` +
		`client|consumer|producer|bridge|rest|proxy|manager|monitor|ingress|nginx|argocd|csi|jmx|metrics)([^a-z]|$)`)
	// nodeName has the node's number. Compose adds a last one, which counts the copies of a service.
	nodeName = regexp.MustCompile(`(?i)` + kafkaWords + roleWords + `[-_@]?(\d+)(?:[-_](?:1|data|logs|volume))?$`)
	setName  = regexp.MustCompile(`(?i)` + kafkaWords + roleWords + `$`)
	// soleNumber is in a host's name that has no other.
	soleNumber = regexp.MustCompile(`^\D*(\d+)\D*$`)
)

func soundsLikeKafka(name string) bool {
	return kafkaWord.MatchString(name) && !otherWord.MatchString(name)
}

// numberIn returns a node's number if a name is sure to have one. It passes over a domain, as in kafka-2.eu-west-1.example.
func numberIn(name string, as naming) string {
	if label, _, _ := strings.Cut(name, "."); strings.Trim(label, "0123456789") != "" {
		name = label
	}
	match := nodeName.FindStringSubmatch(name)
	if match == nil && as != aPod {
		match = soleNumber.FindStringSubmatch(name)
	}
	if match == nil || otherWord.MatchString(name) {
		return ""
	}
	return match[1]
}

// resolve returns the nodes with some names, or else what becomes of their command. It returns neither for names that vary.
func (p *Page) resolve(as naming, names []string) (nodes []scenario.NodeID, instead plan) {
	if len(names) == 0 {
		return nil, leaveOut("it names no single node")
	}
	for _, name := range names {
		id, named := p.nodes[name]
		number, err := strconv.ParseInt(numberIn(name, as), 10, 32)
		switch {
		case named:
		case missing.MatchString(name):
			return nil, unclear{"it has no node"}
		case varies(name) && !otherWord.MatchString(name):
			return nil, nil
		case err != nil:
			return nil, leaveOut("%s is not taken for a node: if it is one, add --node %[1]s=ID", show(name))
		default:
			id = scenario.NodeID(number)
		}
		// The 2 of controller-2 is c2, where controllers are nodes of their own.
		if (as == aControllersHost || !named && namesController(name)) && p.dedicated() && id < scenario.FirstControllerID {
			id += scenario.FirstControllerID - 1
		}
		if !slices.Contains(p.brokers, id) && !slices.Contains(p.controllers, id) {
			return nil, unclear{fmt.Sprintf("the number in %s is no node's (the cluster has %s): change the setup, or add --node %[1]s=ID", name, p.nodeNames())}
		}
		nodes = append(nodes, id)
	}
	return nodes, nil
}

// resolveSet returns all brokers or all controllers for the name of a set of pods, and nothing for any other name.
func (p *Page) resolveSet(name string) []scenario.NodeID {
	_, named := p.nodes[name]
	switch {
	case named || !setName.MatchString(name) || otherWord.MatchString(name):
		return nil
	case namesController(name) && p.dedicated():
		return p.controllers
	}
	return p.brokers
}

func namesController(name string) bool { return strings.Contains(strings.ToLower(name), "controller") }

func (p *Page) dedicated() bool { return !slices.Contains(p.brokers, p.controllers[0]) }

func (p *Page) allNodes() []scenario.NodeID {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.brokers, p.controllers))))
}

func (p *Page) nodeNames() string {
	var names []string
	for _, id := range p.allNodes() {
		names = append(names, scenario.NodeName(id))
	}
	return text.List(names, 20)
}
