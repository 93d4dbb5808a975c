package scenario

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// examples has steps for each verb, and what each is called. The last step is the verb's own.
var examples = map[string]map[string]string{
	"produce":      {"produce: {count: 2000, acks: 1, via: 2}": "produce 2,000 records to orders-0 via 2, acks=1"},
	"kill":         {"{kill: leader, as: old}": "kill leader as old"},
	"stop":         {"{stop: [1, c1], grace: 3s, expect: {result: killed}}": "stop 1, c1 with 3s of grace"},
	"start":        {"kill: 1\n- {start: 1, expect: {result: exited, exited: [1]}}\n- start: 1": "start 1"},
	"pause":        {"pause: rack:a": "pause rack:a"},
	"resume":       {"pause: 1\n- resume: 1": "resume 1"},
	"wipe":         {"kill: 1\n- wipe: 1": "wipe 1"},
	"cut":          {"cut: {from: 3, to: 1, traffic: replication}": "cut replication 3 -> 1"},
	"isolate":      {"isolate: controller": "isolate controller"},
	"slow":         {"slow: {from: 3, latency: 1s, bandwidth: 1KB/s}": "slow 3 -> all by 1s, 1KB/s"},
	"drop_acks":    {"drop_acks: 2": "drop_acks 2"},
	"heal":         {"heal: all": "heal all", "heal: {from: 1, direction: requests}": "heal 1 -> all (requests)"},
	"alter":        {"{alter: {broker: leader, unset: a}, partition: 1}": "alter broker leader: unset a"},
	"create_topic": {"create_topic: {name: audit, replicas: [1, 2]}": "create topic audit, 1 partition, RF 2"},
	"reassign":     {"reassign: {replicas: [2, 1]}": "reassign orders-0 to [2, 1]"},
	"elect":        {"elect: unclean": "elect unclean"},
	"add_broker":   {"{add_broker: {id: 4, rack: c}, expect: {result: not_joined}}": "add broker 4 in rack c"},
	"roll":         {"{roll: {how: kill}, expect: {violates: []}}": "roll all brokers by kill"},
	"load":         {"load: {}": "start load on orders, acks=all, 200/s", "load: {name: a}\n- load: {stop: a}": "stop load a"},
	"wait":         {"wait: settled": "wait until settled", "wait: 2 lag": "wait 2 lag"},
	"external":     {"external: a script": "external: a script"},
	"app": {
		"app: {name: pay, run: 'cat a | ./pay $BOOTSTRAP', dir: .., env: {A: 1, B: ''}, wait: true}":     "run app pay to its end: cat a | ./pay $BOOTSTRAP",
		"app: {run: x}\n- {app: {stop: app}, grace: 1s, expect: {result: killed, client: app, lost: 0}}": "stop app with 1s of grace",
		"app: {name: a, run: x}\n- app: {kill: a, at: offsetcommit}":                                     "kill app a at its next OffsetCommit",
		"app: {run: x}\n- app: {kill: app, holding: 2s}":                                                 "kill app with its writes held for 2s",
		"app: {image: pay:1, instance: 2}\n- app: {start: app, after: JoinGroup}":                        "start app, and kill it after its next JoinGroup",
		"app: {run: x}\n- app: {evict: app}":                                                             "evict app",
	},
	"feed": {
		"feed: {lines: ['a|{{id}}', 'b|c'], separator: '|', headers: {type: order}}": "feed orders, 50/s",
		"feed: {file: in.txt, key: '{{id}}', rate: 5/s}":                             "feed orders, 5/s",
		"feed: {run: 'curl $ID', dir: ..}":                                           "drive, 20/s: curl $ID",
		"feed: {}\n- feed: stop":                                                     "stop the feeds",
	},
	"drain": {"feed: {}\n" +
		"- {drain: {results: cat out, dir: .., within: 5s}, expect: {fed: {min: 1}, missing: 0, repeated: 0}}": "drain, and read the results"},
	"await_work": {"{await_work: 5s, expect: {result: stalled}}": "await work, up to 5s"},
	"drop": {"drop: {response: Produce, client: '', to: leader, count: 2}": `drop 2 Produce responses of "" at leader`,
		"drop: {request: EndTxn}": "drop an EndTxn request"},
	"hold":    {"hold: {request: Produce, client: pay}": "hold a Produce request of pay"},
	"release": {"hold: {request: Produce}\n- {release: all, expect: {result: ok}}": "release what is held"},

	"producer":          {"producer: pay": "start producer pay", "producer: {name: b, transactional_id: a, protocol: 1, timeout: 5s}": "start producer b with the id a, protocol 1, timeout 5s"},
	"power_off":         {"power_off: 1": "power off 1", "kill: 1\n- {power_off: [1, c1], keep: torn}": "power off 1, c1, tearing a batch"},
	"fail_disk":         {"fail_disk: {broker: 1, disk: 1}": "fail disk 1 of 1", "fail_disk: {broker: leader, topic: orders}": "fail the disk of leader that holds orders-0"},
	"replace":           {"kill: c1\n- replace: c1": "replace the volume of c1", "kill: 1\n- {replace: 1, disk: 1}": "replace disk 1 of 1"},
	"damage":            {"kill: 1\n- damage: {broker: 1, file: Index, how: garble}": "garble the index file of orders-0 on 1"},
	"move_disk":         {"move_disk: {broker: leader}": "move orders-0 to the next disk of leader", "move_disk: {broker: 1, disk: 2}": "move orders-0 to disk 2 of 1"},
	"quota":             {"quota: {client: pay, fetch: 1KB/s}": "set the quota of pay, to read 1000 B/s", "quota: {loads: true}": "lift the quota of loads"},
	"stall":             {"consume: {group: g, member: a}\n- stall: a": "stall member a"},
	"leave":             {"consume: {group: g, member: a}\n- {leave: a, expect: {result: ok}}": "have member a leave"},
	"delete_records":    {"delete_records: {before: 3, timeout: 1s}": "delete the records of orders-0 before offset 3"},
	"add_partitions":    {"add_partitions: {count: 9}": "add partitions to orders, up to 9"},
	"delete_topic":      {"delete_topic: orders": "delete topic orders"},
	"unregister":        {"unregister: 3": "unregister 3"},
	"finalize":          {"finalize: current": "finalize current", "finalize: 4.0.2": "finalize 4.0", "finalize: 4.4-iv0": "finalize 4.4-IV0"},
	"add_controller":    {"add_controller: c4": "add c4 to the voters"},
	"remove_controller": {"remove_controller: controller": "remove controller from the voters"},
	"commit":            {"producer: pay\n- {commit: pay, expect: {committed: [], lso: 0}}": "commit the transaction of pay"},
	"abort":             {"producer: pay\n- abort: pay": "abort the transaction of pay"},
	"consume": {
		"{consume: {group: g, count: 2, commit: false, reset: none, isolation: read_committed}, expect: {consumed: [a], group: g, offset: none}}": "consume 2 records of orders in group g, committed only, reset none, without a commit",
	},
}

func TestEveryVerbIsCompleteAndReadsBack(t *testing.T) {
	NewWithT(t).Expect(examples).To(HaveLen(len(Verbs())))
	for _, row := range verbs {
		t.Run(row.name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect([]any{row.shape, row.doc, row.read, row.result, row.types, examples[row.name]}).NotTo(ContainElement(BeZero()))
			var read []string
			for steps, want := range examples[row.name] {
				s := mustParse(t, strings.Replace(oneTopic, "cluster: {", "cluster: {quorum: dynamic, disks: 2,  ", 1)+"- "+steps)
				step := s.Steps[len(s.Steps)-1]
				g.Expect(step.Action.Verb()).To(Equal(row.name))
				g.Expect(step.String()).To(Equal(want))
				checkRoundTrip(t, s)
				read = append(read, fmt.Sprintf("%T", step.Action))
			}
			for _, action := range row.types {
				g.Expect(read).To(ContainElement(fmt.Sprintf("%T", action)))
			}
		})
	}
}

type foreignAction string

func (f foreignAction) Verb() string { return string(f) }

func TestAnActionThatTheTableLacksIsRefusedByName(t *testing.T) {
	g := NewWithT(t)
	for _, action := range []Action{foreignAction("melt"), foreignAction("roll"), &Wait{}, struct{ Wait }{}, SignalNodes{Signal: "external"}} {
		step, name := Step{Action: action}, fmt.Sprintf("%T", action)
		g.Expect(step.String()).To(And(HavePrefix("unknown action"), ContainSubstring(name)))
		s := mustParse(t, oneTopic+"- kill: 1")
		s.Steps = append(s.Steps, step)
		_, err := Parse("written.yaml", Marshal(s))
		g.Expect(err).To(MatchError(And(ContainSubstring("has no action"), ContainSubstring(name))))
	}
}

func TestTheManualNamesEveryVerbKeyAndGuarantee(t *testing.T) {
	page, err := os.ReadFile("../../docs/scenarios.md")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, name := range slices.Concat(Verbs(), ExpectationKeys(), stepForm.names(), spellings(Guarantees())) {
		if !strings.Contains(string(page), "`"+name+"`") && !strings.Contains(string(page), "`"+name+":") {
			t.Errorf("docs/scenarios.md does not explain %s", name)
		}
	}
}

func TestTheIdsOfTheLastTwoControllersAreFreeInOtherClusters(t *testing.T) {
	s := mustParse(t, "cluster: {brokers: [9994, 9995], controllers: 3}\nsteps: [{kill: 9994}, {wipe: 9994}]")
	NewWithT(t).Expect(s.Steps[0].String()).To(Equal("kill 9994"))
	checkRoundTrip(t, s)
}

func TestFinalizeOnlyRaisesTheOtherFeatures(t *testing.T) {
	g, present := NewWithT(t), map[string]int16{MetadataFeature: 25, "group.version": 1, "transaction.version": 2}
	g.Expect(Finalize{}.Levels(Version{4, 1, 2}, present)).To(Equal(map[string]int16{MetadataFeature: 27, "eligible.leader.replicas.version": 1}))
	g.Expect(Finalize{Release: Version{3, 9, 0}}.Levels(Version{4, 1, 2}, present)).To(Equal(map[string]int16{MetadataFeature: 21}))
	g.Expect(Finalize{}.Levels(Version{9, 0, 0}, present)).To(BeNil())
}
