package do

import (
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"

	"highwater/model/scenario"
)

// stepFor returns the YAML that a `do` command line sends.
func stepFor(args ...string) (text string, err error) {
	do := &cobra.Command{Use: "do"}
	do.AddCommand(Commands(func(_ *cobra.Command, step string, wrong error) error { text = step; return wrong })...)
	do.SetArgs(args)
	do.SetOut(io.Discard)
	do.SetErr(io.Discard)
	err = do.Execute()
	return text, err
}

func TestDoWritesEveryVerbAsAScenarioDoes(t *testing.T) {
	g := NewWithT(t)
	base, err := scenario.Parse("base", []byte(`
cluster: {racks: {a: [1, 2], b: [3]}, quorum: dynamic, disks: 2}
topics: {orders: {partitions: 2, replication_factor: 3}}
steps: [{load: {name: old}}, {external: anything}, {app: {name: old, run: x}}, {hold: {request: Fetch}},
 {producer: books}, {consume: {group: mail, member: a}}, {feed: {}}]`))
	g.Expect(err).NotTo(HaveOccurred())
	canonical := func(text string) string {
		steps, err := base.ParseSteps("step", 1, []byte(text))
		g.Expect(err).NotTo(HaveOccurred(), text)
		whole := *base
		whole.Steps = steps
		return string(scenario.Marshal(&whole))
	}
	covered := map[string]bool{}
	for line, want := range map[string]string{
		"kill 2":                                         "kill: 2",
		"stop leader --partition 1 --as old":             "{stop: leader, partition: 1, as: old}",
		"start 1,2 c1 --settle=false":                    "{start: [1, 2, c1], settle: false}",
		"stop 2 --grace 3s":                              "{stop: 2, grace: 3s}",
		"check --expect exited:~[2],violates:~[no-loss]": "expect: {exited: [2], violates: [no-loss]}",
		"pause rack:a":                                   "pause: rack:a",
		"resume [1,2]":                                   "resume: [1, 2]",
		"wipe 3 --id gone":                               "{wipe: 3, id: gone}",
		"isolate controller":                             "isolate: controller",
		"drop_acks 1":                                    "drop_acks: 1",
		"cut --from 3 --to 1":                            "cut: {from: 3, to: 1}",
		"heal":                                           "heal: all",
		"heal all":                                       "heal: all",
		"heal --from clients":                            "heal: {from: clients}",
		"elect unclean":                                  "elect: unclean",
		"add-broker 4 --rack b":                          "add_broker: {id: 4, rack: b}",
		"roll":                                           "roll: all",
		"load --stop old":                                "load: {stop: old}",
		"wait 2 lag":                                     "wait: 2 lag",
		"external a note":                                "external: a note",
		"reassign 3,1 --throttle 1MB/s":                  "reassign: {replicas: [3, 1], throttle: 1MB/s}",
		"reassign --cancel":                              "reassign: {cancel: true}",
		"power-off 1 2 --keep torn":                      "{power_off: [1, 2], keep: torn}",
		"fail-disk 1 --disk 1":                           "fail_disk: {broker: 1, disk: 1}",
		"replace leader":                                 "replace: leader",
		"damage leader --file index --how empty":         "damage: {broker: leader, file: index, how: empty}",
		"move-disk 1 --disk 2":                           "move_disk: {broker: 1, disk: 2}",
		"quota pay --produce 1KB/s":                      "quota: {client: pay, produce: 1000}",
		"feed --file /srv/orders --key {{id}}":           "feed: {file: /srv/orders, key: '{{id}}'}",
		"feed stop":                                      "feed: stop",
		"drain --results ./rows --dir /srv":              "drain: {results: ./rows, dir: /srv}",
		"await-work 20s":                                 "await_work: 20s",
		"stall a":                                        "stall: a",
		"leave a":                                        "leave: a",
		"delete-records 3":                               "delete_records: {before: 3}",
		"add-partitions 9":                               "add_partitions: {count: 9}",
		"delete-topic orders":                            "delete_topic: orders",
		"unregister 3":                                   "unregister: 3",
		"finalize 4.0":                                   `finalize: "4.0"`,
		"add-controller c4":                              "add_controller: c4",
		"remove-controller c1":                           "remove_controller: c1",
		"produce --key ada --tombstone":                  "produce: {key: ada, tombstone: true}",

		"slow --from 3 --to 1,2 --latency 200ms --traffic replication": "slow: {from: 3, to: [1, 2], latency: 200ms, traffic: replication}",
		"produce a,b {c}: *d null --acks 1 --partition all":            `produce: {values: ["a,b", "{c}:", "*d", "null"], acks: 1, partition: all}`,
		"produce --values a,b --topic orders":                          "produce: {values: [a, b]}",
		"produce --count 5 --size 1KiB":                                "produce: {count: 5, size: 1KiB}",
		"alter cleanup.policy=compact,delete --unset retention.ms":     "alter: {config: {cleanup.policy: [compact, delete]}, unset: retention.ms}",
		"alter --cluster --config min.insync.replicas=2":               "alter: {cluster: true, config: {min.insync.replicas: 2}}",
		"create_topic a --replication_factor 2":                        "create_topic: {name: a, replication_factor: 2}",
		"create-topic --name a --replicas 1":                           "create_topic: {name: a, replicas: [1]}",
		"create-topic a --assignment 1,2 --assignment 2,3":             "create_topic: {name: a, assignment: [[1, 2], [2, 3]]}",
		"app pay --run ./pay~$BOOTSTRAP --dir /srv --env A=1 --wait":   "app: {name: pay, run: ./pay $BOOTSTRAP, dir: /srv, env: {A: 1}, wait: true}",
		"app --stop old --grace 1s":                                    "{app: {stop: old}, grace: 1s}",
		"app --kill old --at OffsetCommit":                             "app: {kill: old, at: OffsetCommit}",
		"drop --response Produce --client old --to 1,2 --count 3":      "drop: {response: Produce, client: old, to: [1, 2], count: 3}",
		"hold --request EndTxn --client=":                              "hold: {request: EndTxn, client: ''}",
		"release":                                                      "release: all",
		"producer ship --protocol 1 --timeout 5s":                      "producer: {name: ship, protocol: 1, timeout: 5s}",
		"produce a --producer books":                                   "produce: {values: [a], producer: books}",
		"commit books":                                                 "commit: books",
		"abort books":                                                  "abort: books",
		"consume billing --commit=false --isolation committed":         "consume: {group: billing, commit: false, isolation: committed}",
		"roll 1 2 --how kill --wait-for-isr=false":                     "roll: {nodes: [1, 2], how: kill, wait_for_isr: false}",
		"load new --rate 50 --idempotent":                              "load: {name: new, rate: 50, idempotent: true}",
		"check --expect isr:~[1,~2] --expect {hw:~3}":                  "expect: [{isr: [1, 2]}, {hw: 3}]",
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "~", " ")
		}
		got, err := stepFor(args...)
		g.Expect(err).NotTo(HaveOccurred(), line)
		g.Expect(canonical(got)).To(Equal(canonical(want)), line)
		covered[dashed(args[0])] = true
	}
	// A new verb gets its subcommand from the schema, and needs a line above to show that it works.
	for _, verb := range scenario.Verbs() {
		g.Expect(covered).To(HaveKey(dashed(verb)))
	}
}
