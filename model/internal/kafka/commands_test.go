package kafka_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const topic = "orders"

// cluster plays a script on one state. Where Kafka is free, it makes the move that is due first.
type cluster struct {
	*kafka.State
	flipped kafka.Rules
	// quiet leaves the rules' names out of the output.
	quiet bool

	version scenario.Version
	// values are the records written so far. A batch's step is its place here, from 1.
	values []string
	saved  *kafka.State
	// unanswered is set while a write waits whose outcome the script has not seen.
	unanswered bool
}

// command is one line of a script.
type command struct {
	t *testing.T
	*datadriven.TestData
}

// option returns the value of key=value or key=(a,b), or nothing.
func (c command) option(key string) []string {
	arg, _ := c.Arg(key)
	return arg.Vals
}

func (c command) text(key, fallback string) string {
	return cmp.Or(strings.Join(c.option(key), ","), fallback)
}

// words returns the arguments that have no value.
func (c command) words() []string {
	var words []string
	for _, arg := range c.CmdArgs {
		if arg.Vals == nil && arg.Key != "nowait" {
			words = append(words, arg.Key)
		}
	}
	return words
}

// config returns the arguments that are named like Kafka's settings.
func (c command) config() scenario.Config {
	config := scenario.Config{}
	for _, arg := range c.CmdArgs {
		if strings.Contains(arg.Key, ".") {
			config[arg.Key] = strings.Join(arg.Vals, ",")
		}
	}
	return config
}

func (c command) check(err error) {
	if err != nil {
		c.Fatalf(c.t, "%v", err)
	}
}

func (c command) number(text string) int {
	n, err := strconv.Atoi(text)
	c.check(err)
	return n
}

func (c command) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	c.check(err)
	return d
}

func (c command) ids(names []string) []kafka.NodeID {
	var ids []kafka.NodeID
	for _, name := range names {
		if index, controller := strings.CutPrefix(name, "c"); name == "clients" {
			ids = append(ids, trace.Clients)
		} else if controller {
			ids = append(ids, scenario.FirstControllerID+kafka.NodeID(c.number(index)-1))
		} else {
			ids = append(ids, kafka.NodeID(c.number(name)))
		}
	}
	return ids
}

func (c command) targets(names []string) scenario.Targets {
	if names == nil {
		return nil
	}
	return scenario.Nodes(c.ids(names)...)
}

func (c command) link() scenario.Link {
	return scenario.Link{
		From: c.targets(c.option("from")), To: c.targets(c.option("to")),
		Traffic: scenario.Traffic(c.text("traffic", "all")), Direction: scenario.Direction(c.text("direction", "both")),
	}
}

func (c command) acks() scenario.Acks {
	return scenario.Acks(c.number(strings.Replace(c.text("acks", "all"), "all", "-1", 1)))
}

// do plays one command and returns what the script should show after it.
func (c *cluster) do(t *testing.T, d *datadriven.TestData) string {
	if d.Cmd == "play" {
		return c.playScenario(command{t, d})
	}
	cmd := command{t, d}
	if c.State != nil {
		c.Notes = nil
	}
	var result scenario.Result
	switch d.Cmd {
	case "moves":
		return c.showMoves()
	case "placements":
		return c.showPlacements(cmd.number(cmd.text("factor", "")))
	case "save":
		c.saved = c.Clone()
		return ""
	case "restore":
		c.State = c.saved.Clone()
		c.Notes = nil
		return c.show("")
	case "next":
		if !c.choose(strings.TrimSpace(d.Input)) {
			return "Kafka cannot do that now"
		}
		return c.show("")
	case "wait":
		if words := cmd.words(); words != nil {
			c.pass(cmd.duration(words[0]))
			return c.show("")
		}
	case "cluster":
		c.form(cmd)
	default:
		result = c.act(cmd)
	}
	if !d.HasArg("nowait") {
		c.runUntil(func() bool { return false })
		c.Settle()
	}
	return c.show(result)
}

// form starts a cluster, and creates the topic if the command gives its replicas.
func (c *cluster) form(cmd command) {
	var err error
	c.version, err = scenario.ParseVersion(cmd.text("kafka", "4.4.0"))
	cmd.check(err)
	var nodes []trace.Node
	racks := cmd.option("racks")
	for i := range max(cmd.number(cmd.text("brokers", "3")), len(racks)) {
		if nodes = append(nodes, trace.Node{ID: kafka.NodeID(i + 1), Broker: true, Kafka: c.version}); racks != nil {
			nodes[i].Rack = racks[i]
		}
	}
	for i := range cmd.number(cmd.text("controllers", "1")) {
		nodes = append(nodes, trace.Node{ID: scenario.FirstControllerID + kafka.NodeID(i), Controller: true, Kafka: c.version})
	}
	c.State, c.values = kafka.New(trace.Setup{Nodes: nodes, Settings: cmd.config()}, cmd.HasArg("elr"), c.flipped), nil
	c.runUntil(func() bool { return false })
	if c.Explain = true; cmd.HasArg("replicas") {
		c.create(cmd)
		c.Notes = nil
	}
}

func (c *cluster) create(cmd command) {
	c.Configure(trace.ConfigChange{Topic: topic, Name: trace.MinISRSetting, Value: new(cmd.text("min-isr", "1"))})
	c.AddPartition(scenario.Partition{Topic: topic}, cmd.ids(cmd.option("replicas")))
}

// act does what a step of a scenario would, and returns the outcome of its request, if it has one.
func (c *cluster) act(cmd command) scenario.Result {
	switch cmd.Cmd {
	case "create":
		c.create(cmd)
	case "kill", "stop", "start", "pause", "resume", "wipe":
		for _, id := range cmd.ids(cmd.words()) {
			if err := c.Node(id).Check(scenario.Signal(cmd.Cmd)); err != nil {
				return scenario.Result(err.Error())
			}
			c.Signal(trace.Signal{Signal: scenario.Signal(cmd.Cmd), Node: c.Node(id).Node})
		}
	case "crash":
		c.Crash(cmd.ids(cmd.words())[0])
	case "not-joined":
		c.NotJoined(cmd.ids(cmd.words())[0])
	case "cut":
		c.impair(cmd, scenario.Cut{Link: cmd.link()})
	case "slow":
		c.impair(cmd, scenario.Slow{Link: cmd.link(), Latency: scenario.Duration{Fixed: cmd.duration(cmd.text("latency", ""))}})
	case "isolate":
		c.impair(cmd, scenario.Isolate{Nodes: cmd.targets(cmd.words())})
	case "drop-acks":
		c.impair(cmd, scenario.DropAcks{Nodes: cmd.targets(cmd.words())})
	case "heal":
		c.impair(cmd, scenario.Heal{All: !cmd.HasArg("from"), Link: cmd.link()})
	case "load":
		c.StartLoad(scenario.Load{Name: "load", Acks: cmd.acks()})
	case "stop-load":
		c.StopLoad("load")
	case "outsiders":
		c.LetOutsidersIn()
	case "hold", "let-catch-up":
		c.SetHold(trace.Hold{On: cmd.Cmd == "hold"})
	case "failover":
		c.Failover()
	case "enable-elr":
		c.SetFeature(trace.FeatureChange{Name: trace.ELRFeature, Level: 1})
	case "produce":
		return c.produce(cmd)
	case "alter":
		return c.alter(cmd)
	case "reassign":
		return c.ask(kafka.Request{Kind: kafka.ReassignRequest, Replicas: cmd.ids(cmd.words())})
	case "cancel":
		return c.ask(kafka.RequestFor(scenario.Reassign{Cancel: true}, nil))
	case "elect":
		return c.ask(kafka.RequestFor(scenario.Elect{Unclean: cmd.HasArg("unclean")}, nil))
	default:
		cmd.Fatalf(cmd.t, "there is no command %q", cmd.Cmd)
	}
	return ""
}

func (c *cluster) impair(cmd command, action scenario.Action) {
	var scene trace.Scene
	for _, n := range c.Nodes {
		scene.Nodes = append(scene.Nodes, n.Node)
	}
	faults, _, _, err := c.Faults.After(action, scene.Nodes, c.Timers(), scene.Resolve)
	cmd.check(err)
	c.SetFaults(faults)
}

func (c *cluster) produce(cmd command) scenario.Result {
	p := &c.Partitions[0]
	via := p.Placement.Leader
	if cmd.HasArg("via") {
		via = cmd.ids(cmd.option("via"))[0]
	}
	c.values = append(c.values, cmd.words()[0])
	write := scenario.Produce{Count: 1, Size: cmd.number(cmd.text("bytes", "100")), Acks: cmd.acks()}
	c.Produce(p, len(c.values), write, via, cmd.duration(cmd.text("timeout", "1m")))
	if c.unanswered = cmd.HasArg("unanswered"); c.unanswered {
		return p.Result
	}
	return c.answer()
}

func (c *cluster) ask(request kafka.Request) scenario.Result {
	c.Ask(&c.Partitions[0], request)
	return c.answer()
}

func (c *cluster) answer() scenario.Result {
	c.runUntil(func() bool { return c.Partitions[0].Result != "" })
	return c.Partitions[0].Result
}

func (c *cluster) alter(cmd command) scenario.Result {
	alter := scenario.Alter{Cluster: cmd.HasArg("cluster"), Config: cmd.config(), Unset: cmd.option("unset")}
	brokers := cmd.ids(cmd.option("broker"))
	var change trace.ConfigChange
	if brokers != nil {
		change.Broker = &brokers[0]
	} else if !alter.Cluster {
		alter.Topic, change.Topic = topic, topic
	}
	result := c.AlterResult(alter, brokers)
	if result != "" && result != scenario.ResultOK {
		return result
	}
	for _, change.Name = range slices.Concat(slices.Sorted(maps.Keys(alter.Config)), alter.Unset) {
		if change.Value = nil; alter.Config[change.Name] != "" {
			change.Value = new(alter.Config[change.Name])
		}
		if c.Commits(change) {
			c.Configure(change)
		}
	}
	return scenario.ResultOK
}

// due returns the move that Kafka must make and may make first.
func (c *cluster) due() (kafka.Move, bool) {
	moves := slices.DeleteFunc(c.Moves(), func(m kafka.Move) bool { return m.Optional })
	if len(moves) == 0 || c.Unmodelled != "" {
		return kafka.Move{}, false
	}
	return slices.MinFunc(moves, func(a, b kafka.Move) int { return cmp.Compare(c.earliest(a), c.earliest(b)) }), true
}

func (c *cluster) earliest(m kafka.Move) time.Duration { return max(m.When.Min, c.Now.Min) }

func (c *cluster) apply(m kafka.Move) {
	c.Now = kafka.At(c.earliest(m))
	c.Apply(m)
}

// mostMoves ends a wait for a cluster that never comes to rest, which a rule that is turned round can cause.
const mostMoves = 200

func (c *cluster) runUntil(done func() bool) {
	for range mostMoves {
		move, ok := c.due()
		if !ok || done() {
			return
		}
		c.apply(move)
	}
	c.Unmodelled = "the cluster does not come to rest"
}

func (c *cluster) pass(span time.Duration) {
	end := c.Now.Min + span
	c.runUntil(func() bool {
		move, _ := c.due()
		return move.When.Min > end
	})
	c.Now = kafka.At(end)
}

// choose makes the move that `moves` describes in these words.
func (c *cluster) choose(words string) bool {
	moves := c.Moves()
	i := slices.IndexFunc(moves, func(m kafka.Move) bool { return describe(m) == words })
	if i >= 0 {
		c.apply(moves[i])
	}
	return i >= 0
}

func describe(m kafka.Move) string {
	node := scenario.NodeName(m.Node)
	return map[kafka.MoveKind]string{
		kafka.SetStatus:  fmt.Sprintf("%s is %s", node, strings.ReplaceAll(string(m.Status), "_", " ")),
		kafka.Exit:       node + " exits",
		kafka.AlterISR:   "the isr becomes " + list(m.ISR),
		kafka.JoinEarly:  "the isr becomes " + list(m.ISR) + " before the registration",
		kafka.FetchEarly: node + " catches up before its registration",
		kafka.Serve:      "the controller serves the request",
		kafka.Retry:      "the controller holds an unclean election",
		kafka.Rebalance:  "the controller holds a preferred election",
		kafka.TimeOut:    "the write times out",
		kafka.Copy:       node + " copies",
		kafka.Hear:       "the leader hears from " + node,
		kafka.ReadLate:   node + " reads the waiting write",
		kafka.Learn:      "the metadata arrives",
	}[m.Kind]
}
