package wiki

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/harness/runbook/internal/getopt"
	"highwater/model/scenario"
)

var kubectlGrammar = getopt.Grammar{Valued: "n namespace c container context kubeconfig l selector o output f filename tail since since-time " +
	"timeout grace-period image restart env as field-selector replicas for p patch type pod-selector"}

var (
	podKinds        = strings.Fields("po pod pods")
	claimKinds      = strings.Fields("pvc persistentvolumeclaim persistentvolumeclaims")
	deploymentKinds = strings.Fields("deploy deployment deployments deployment.apps")
	poolKinds       = strings.Fields("knp kafkanodepool kafkanodepools")
	// kubectlReads are the subcommands that leave Kafka as it is.
	kubectlReads = strings.Fields("get describe top explain version cluster-info config api-resources auth diff events port-forward cordon uncordon")
)

// A resource is a kind and a name.
type resource struct{ kind, name string }

// resources reads `pod a b` and `pod/a pvc/b`, of which a `NAME=VALUE` is no part.
func resources(words []string) (all []resource) {
	kind := ""
	for i, word := range words {
		own, name, joined := strings.Cut(word, "/")
		switch {
		case strings.Contains(word, "="):
		case joined:
			all = append(all, resource{strings.ToLower(own), name})
		case i == 0:
			kind = strings.ToLower(word)
		default:
			all = append(all, resource{kind, word})
		}
	}
	return all
}

func namesOf(all []resource, kinds []string) (names []string) {
	for _, r := range all {
		if slices.Contains(kinds, r.kind) {
			names = append(names, r.name)
		}
	}
	return names
}

// isOn reports whether a flag is given, and not turned off as in --force=false.
func isOn(args getopt.Parsed, names ...string) bool {
	value, given := args.Value(names...)
	return given && value != "false" && value != "none"
}

func (p *Page) planKubectl(c call) plan {
	g := kubectlGrammar
	if slices.Contains(c.words, "logs") {
		// There, -f is --follow and -p is --previous.
		g.Valued = strings.NewReplacer(" f ", " ", " p ", " ").Replace(g.Valued)
	}
	args := g.Parse(c.words[1:])
	words := append(slices.Clone(args.Operands), "", "")
	operands := func(from int) []string { return args.Operands[min(from, len(args.Operands)):] }
	switch verb := words[0] + " " + words[1]; {
	case isOn(args, "dry-run"):
		return dryRun
	case (words[0] == "exec" || words[0] == "run") && words[1] != "" && len(args.Operands)+len(args.Rest) > 2:
		c.host, c.inPod = path.Base(words[1]), true
		if len(args.Rest) > 0 {
			return p.plan(c.with(args.Rest))
		}
		return p.plan(c.with(operands(2)))
	case words[0] == "logs" && words[1] != "":
		return p.planLog(args, aPod, path.Base(words[1]))
	case words[0] == "cp":
		return planRemoteCopy(operands(1))
	case words[0] == "delete":
		return p.planDelete(args, words[1], resources(operands(1)))
	case words[0] == "wait", verb == "rollout status":
		return Change{becomes: "wait until the nodes are up, which is before they have caught up"}
	case verb == "rollout restart":
		return p.planRoll(scenario.Version{}, resources(operands(2)), byProbe)
	case verb == "set image":
		return p.planImage(operands(2))
	case words[0] == "annotate":
		return p.planAnnotation(operands(1))
	case words[0] == "scale":
		return p.planScale(args, resources(operands(1)))
	case words[0] == "patch":
		return p.planPatch(args, resources(operands(1)))
	case words[0] == "drain":
		if _, named := p.nodes[words[1]]; named {
			return p.planChange(restart, aPod, words[1])
		}
		return leaveOut("which pods run on %s is not known: add --node %[1]s=ID", show(words[1]))
	case slices.Contains(kubectlReads, words[0]), verb == "rollout history":
		return onlyReads
	}
	return leaveOut("this use of kubectl has no verb")
}

var jbodClaim = regexp.MustCompile(`^data-(\d)-`)

func (p *Page) planDelete(args getopt.Parsed, kind string, all []resource) plan {
	change := restart
	// No broker shuts down within a second.
	if grace, _ := args.Value("grace-period"); isOn(args, "force", "now") || grace == "0" || grace == "1" {
		change = crash
	}
	pods, claims := namesOf(all, podKinds), namesOf(all, claimKinds)
	selector, selects := args.Value("l", "selector")
	switch {
	case selects && slices.Contains(podKinds, strings.ToLower(kind)):
		return p.planSelected(change, selector)
	case len(all) == 0 || len(pods)+len(claims) < len(all):
		return leaveOut("of kubectl delete, only pods and claims that it names are rehearsed")
	case claims == nil:
		return p.planChange(change, aPod, pods...)
	case pods != nil:
		owners, _ := p.resolve(aPod, claims)
		if nodes, _ := p.resolve(aPod, pods); !slices.Equal(owners, nodes) {
			return leaveOut("it deletes the claims of some nodes and the pods of others")
		}
		change.Volume = Released
	case args.Has("wait") && !isOn(args, "wait"):
		change = Change{Volume: Released}
	default:
		change = Change{Volume: ReleasedInTurn}
	}
	// Strimzi numbers a broker's volumes from 0.
	if match := jbodClaim.FindStringSubmatch(claims[0]); match != nil && len(claims) == 1 && int(match[1][0]-'0') < p.disks && p.disks > 1 {
		change.Disk = int(match[1][0]-'0') + 1
	}
	return p.planChange(change, aPod, claims...)
}

// planSelected takes a selector for the nodes that its most precise label names.
func (p *Page) planSelected(change Change, selector string) plan {
	for label := range strings.SplitSeq(selector, ",") {
		key, value, _ := strings.Cut(strings.Replace(label, "==", "=", 1), "=")
		switch set := p.resolveSet(value); {
		case otherWord.MatchString(value) || strings.HasSuffix(key, "!") || value == "":
			return leaveOut("the selector %s is not taken for nodes", show(selector))
		case strings.HasSuffix(key, "pod-name"), numberIn(value, aPod) != "":
			return p.planChange(change, aPod, value)
		case set != nil && (change.Nodes == nil || namesController(value)):
			change.Nodes = set
		}
	}
	if change.Nodes == nil {
		return leaveOut("the selector %s is not taken for nodes", show(selector))
	}
	return change
}

// What a manager is trusted to do between one node and the next.
const (
	byProbe   = "the readiness probe passes only once a node has caught up"
	byStrimzi = "Strimzi restarts a node only once the one before has caught up"
)

// planRoll is one careful roll for a set of pods. A deployment for each node is named like that node, and nothing waits between two of those.
func (p *Page) planRoll(to scenario.Version, all []resource, assumes string) plan {
	if len(all) != 1 {
		change := restart
		change.Version = to
		return p.planChange(change, aPod, namesOf(all, deploymentKinds)...)
	}
	name := all[0].name
	set := p.resolveSet(name)
	onDelete, _ := p.onDelete.Load(name)
	switch {
	case set == nil:
		change := restart
		change.Version = to
		return p.planChange(change, aPod, name)
	case slices.Contains(deploymentKinds, all[0].kind) && !kafkaWord.MatchString(strings.ReplaceAll(name, "controller", "")):
		return leaveOut("%s is not taken for a set of nodes", show(name))
	case onDelete == true && to.IsZero():
		return Change{becomes: "nothing, since the set restarts a pod only when that is deleted"}
	case onDelete == true:
		return Change{Nodes: set, Version: to}
	}
	roll := scenario.Roll{How: scenario.Stop, WaitForISR: true, To: to}
	if !slices.Equal(set, p.brokers) {
		roll.Nodes = scenario.Nodes(set...)
	}
	change := stepping(roll)
	change.assumes = assumes
	return change
}

var imageVersion = regexp.MustCompile(`(?:apache/kafka|bitnami\w*/kafka):(\d+\.\d+(?:\.\d+)?)|-kafka-(\d+\.\d+\.\d+)$`)

func (p *Page) planImage(words []string) plan {
	if missing.MatchString(strings.Join(words, " ")) {
		return unclear{"it has no image"}
	}
	var version scenario.Version
	for _, word := range words {
		// A new image for a sidecar restarts the pods, and leaves Kafka's version alone.
		container, image, sets := strings.Cut(word, "=")
		if !sets || otherWord.MatchString(container) {
			continue
		}
		match := imageVersion.FindStringSubmatch(image)
		if match == nil {
			return leaveOut("the image's name does not tell a version of Apache Kafka")
		}
		var err error
		if version, err = scenario.ParseVersion(match[1] + match[2]); err != nil {
			return leaveOut("%v", err)
		}
	}
	return p.planRoll(version, resources(words), byProbe)
}

// strategy is a patch that says when a set restarts its pods. It holds from where the listing or the rehearsal comes to it.
type strategy struct {
	set      string
	onDelete bool
}

func (s strategy) describe() (Action, string) {
	if s.onDelete {
		return Run, "a new image for " + s.set + " now waits for each pod to be deleted"
	}
	return Run, "a new image for " + s.set + " now rolls its pods"
}

var updateStrategy = regexp.MustCompile(`^\{"spec":\{"updateStrategy":\{("rollingUpdate":null,)?"type":"(OnDelete|RollingUpdate)"(,"rollingUpdate":null)?\}\}\}$`)

func (p *Page) planPatch(args getopt.Parsed, all []resource) plan {
	patch, _ := args.Value("p", "patch")
	if match := updateStrategy.FindStringSubmatch(strings.Join(strings.Fields(patch), "")); match != nil && len(all) == 1 && p.resolveSet(all[0].name) != nil {
		return strategy{all[0].name, match[2] == "OnDelete"}
	}
	return leaveOut("of kubectl patch, only the update strategy of Kafka's pods is rehearsed")
}

func (p *Page) planAnnotation(words []string) plan {
	all := resources(words)
	pods := namesOf(all, podKinds)
	switch {
	case slices.Contains(words, "strimzi.io/delete-pod-and-pvc=true"):
		return p.planChange(Change{End: scenario.Stop, Volume: Released, Start: true}, aPod, pods...)
	case !slices.Contains(words, "strimzi.io/manual-rolling-update=true"):
		return leaveOut("this annotation has no verb")
	case pods == nil:
		return p.planRoll(scenario.Version{}, all, byStrimzi)
	}
	nodes, instead := p.resolve(aPod, pods)
	if instead != nil {
		return instead
	}
	change := stepping(scenario.Roll{Nodes: scenario.Nodes(nodes...), How: scenario.Stop, WaitForISR: true})
	if change.assumes = byStrimzi; nodes == nil {
		change.becomes = "roll a node that is known only when it runs"
	}
	return change
}

func (p *Page) planScale(args getopt.Parsed, all []resource) plan {
	replicas, _ := args.Value("replicas")
	count, err := strconv.ParseUint(replicas, 10, 6)
	switch {
	case missing.MatchString(replicas):
		return unclear{"it has no size"}
	case err != nil || len(all) != 1:
		return leaveOut("of kubectl scale, only one set with a number of replicas is rehearsed")
	}
	set := p.resolveSet(all[0].name)
	switch {
	case set != nil && !slices.Contains(deploymentKinds, all[0].kind):
		scale := &Scale{Count: int(count), Managed: slices.Contains(poolKinds, all[0].kind)}
		for slices.Contains(p.brokers, set[0]) && len(set) < scale.Count {
			set = append(slices.Clip(set), slices.Max(set)+1)
		}
		change := Change{Nodes: set, Scale: scale, becomes: fmt.Sprintf("stop or start nodes until the first %d of %s run", count, scenario.Nodes(set...))}
		if scale.Managed {
			change.assumes = "Strimzi keeps a broker that has replicas, and unregisters one that it has removed"
		}
		return change
	case count == 0:
		return p.planChange(Change{End: scenario.Stop}, aPod, all[0].name)
	}
	return p.planChange(Change{Start: true}, aPod, all[0].name)
}
