package scenario

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"highwater/internal/text"
)

// here marks where in a bad file the error must point.
const here = "‸"

var badFiles = []struct{ source, message string }{
	// YAML
	{"‸", "nothing to read"},
	{"‸# only a comment\n", "nothing to read"},
	{"‸name: x", "no steps, topics or cluster"},
	{"‸- kill: 1", "must be a map"},
	{"name: a‸\x00", "control character"},
	{"cluster: {}\n---\n‸cluster: {}", "second YAML document"},
	{"cluster:\n‸\tbrokers: 3", "tab"},
	{"steps:\n  - kill: 1\n  ‸\texpect: {hw: 1}", "tab"},
	{"title: ‸a\tb", "holds a tab"},
	{"cluster: ‸{brokers: 3\n", "not valid YAML"},
	{"name: a\n‸Name: b", "twice (first on line 1)"},
	{"cluster: ‸*other", "no anchor &other"},
	{"cluster: &a {config: ‸*a}", "no anchor &a"},
	{"cluster: {<<: ‸3}", "merges a map"},
	{"title: ‸!important thing", "in quotes"},
	{"requires:\n  kafka: ‸>=3.7", "quote the condition"},
	{"cluster: {‸\"brokers:3\"}", "space after the colon"},
	// The top level
	{"‸stpes: []", `did you mean "steps"?`},
	{"# a\n\n# b\ntitle: |\n  x\n\n  y\ndescription: >\n  x\n  y\n\nname: \"a\n  b\"\n‸stpes: []", `did you mean "steps"?`},
	{"future: 1\nversion: ‸2", "upgrade Highwater"},
	{"version: ‸3.9", "cluster.kafka"},
	{"name: ‸../x", "folder"},
	{"tags: [ok, ‸a/b]", "cannot be a tag"},
	{"requires: {kafka: ‸newest}", "condition on versions"},
	{`requires: {kafka: ‸"<=4"}`, "condition on versions"},
	{"claims: [{id: a}, {id: ‸a}]", "already a claim"},
	{"claims: [‸{text: a}]", `needs "id"`},
	{"claims: [{id: a, verdict: ‸refutd}]", `did you mean "refuted"?`},
	// The cluster and its topics
	{"cluster: {brokers: ‸2.7}", "whole number"},
	{"cluster: {brokers: ‸65}", "at most 64"},
	{"cluster: {brokers: ‸99999999999999999999}", "at most 64"},
	{"cluster: {brokers: [1, ‸1]}", "twice"},
	{"cluster: {brokers: [‸9992]}", "kept for controllers"},
	{"cluster: {racks: {a: [1], b: [‸1]}}", "twice"},
	{"cluster: {brokers: 2, racks: {a: [‸3]}}", "not among brokers"},
	{"cluster: {controllers: ‸2}", "1, 3, 5, combined"},
	{"cluster: {controllers: 5, brokers: [1, ‸9994]}", "9991 to 9995"},
	{"cluster: {racks: {a: [1, ‸c2]}}", "not in this cluster"},
	{"cluster: {controllers: combined, racks: {a: [1, ‸c1]}}", "the broker's id"},
	{"cluster: {racks: {a: [1], b: [c1]}}\nsteps: [{unregister: ‸'rack:b'}]", "takes brokers"},
	{"steps: [{add_controller: ‸c1}]", "quorum: dynamic"},
	{"steps: [{replace: ‸1}]", "kill or stop it first"},
	{"steps: [{fail_disk: {broker: 1, disk: ‸2}}]", "cluster.disks"},
	{"steps: [{kill: 1, ‸keep: all}]", "power_off"},
	{"steps: [{finalize: ‸4.4-IV9}]", "did you mean"},
	{"topics: {t: {replicas: [1]}}\nsteps: [{produce: {tombstone: ‸true}}]", "add `key"},
	{"topics: {t: {replicas: [1]}}\nsteps: [{produce: {value: a, key: ‸1.0}}]", "add a letter"},
	{"topics: {t: {replicas: [1]}}\nsteps: [{add_partitions: {count: ‸1}}]", "new total"},
	{"topics: {t: {replicas: [1]}}\nsteps: [{delete_topic: t}, {delete_topic: ‸t}]", "does not exist"},
	{"steps: [{expect: {voters: [‸1]}}]", "takes controllers"},
	{"cluster: {kafka: ‸3.x}", "not a Kafka version"},
	{"cluster: {kafka: ‸2.8}", "older"},
	{"cluster: {config: {‸log.dirs: /data}}", "sets log.dirs itself"},
	{"cluster: {config: {replica.lag.time.max.ms: ‸10s}}", "milliseconds"},
	{`cluster: {config: {a: ‸"1\nlisteners=x"}}`, "one line"},
	{"cluster: {config: {‸min.insync.replicas=2}}", "not the name of a Kafka setting"},
	{"topics: {‸my topic: {replicas: [1]}}", "does not allow"},
	{"topics: {a.b: {replicas: [1]}, ‸a_b: {replicas: [1]}}", "cannot have both"},
	{"topics: {a: {replicas: [1, ‸4]}}", "broker 4 is not in this cluster (it has 1, 2, 3)"},
	{"topics: {a: {replicas: [1, ‸1]}}", "twice"},
	{"topics: {a: {replicas: ‸3}}", "use replication_factor"},
	{"topics: {a: {replicas: [1], partitions: ‸2}}", "1 of these 2"},
	{"topics: {a: {replicas: [1], ‸replication_factor: 1}}", "both"},
	{"topics: {a: {replication_factor: ‸4}}", "more than the 3 brokers"},
	{"topics: {a: {replicas: [1]}, b: ‸{partitions: 10000, replication_factor: 1}}", "10000 partitions"},
	{"topics:\n  ‸a:", "needs one of"},
	// Steps
	{oneTopic + "- ‸kil: 1", `did you mean "kill"?`},
	{oneTopic + "- ‸kill 1", "must be a map"},
	{oneTopic + "- kill: 1\n  ‸start: 1", "one verb"},
	{oneTopic + "- kill: 1\n  expect:\n  ‸isr: [2]", "under expect"},
	{oneTopic + "- ‸kill:", "must be a target"},
	{oneTopic + "- kill: ‸4\n- add_broker: 4", "broker 4 is not"},
	{oneTopic + "- kill: ‸9991", "broker 9991 is not"},
	{oneTopic + "- kill: ‸c2", "(it has c1)"},
	{oneTopic + "- kill: ‸rack:A", "(it has a, b)"},
	{oneTopic + "- kill: [1, ‸1]", "twice"},
	{oneTopic + "- kill: ‸old\n- {kill: leader, as: old}", "not a target"},
	{oneTopic + "- {kill: 1, as: ‸leader}", "already has a meaning"},
	{oneTopic + "- {wait: 1s, as: ‸x}", "has none"},
	{oneTopic + "- {id: ‸2}", "cannot be a number"},
	{oneTopic + "- {id: a}\n- {id: ‸a}", "already a step"},
	{"steps: [kill: ‸leader]", "no topic"},
	{oneTopic + "- start: ‸1", "already running"},
	{oneTopic + "- kill: 2\n- kill: ‸rack:a", "broker 2 here, as it is down"},
	{oneTopic + "- resume: ‸c1", "not paused"},
	{oneTopic + "- pause: 1\n- stop: ‸1", "resume it first"},
	{oneTopic + "- pause: 1\n- wipe: ‸1", "it is up"},
	{oneTopic + "- kill: c1\n- wipe: ‸c1", "dedicated controller"},
	{oneTopic + "- kill: leader\n- start: ‸c1", "already running"},
	{oneTopic + "- kill: leader\n- start: 1\n- start: ‸1", "already running"},
	{oneTopic + "- produce: ‸{acks: 1}", "needs one of value, values, count"},
	{oneTopic + "- produce: {values: [‸a: b]}", "in quotes"},
	{oneTopic + "- produce: {count: ‸2.7}", "whole number"},
	{oneTopic + "- produce: {count: ‸100001}", "at most 100000"},
	{oneTopic + "- produce: {count: ‸100, size: 1MB}", "64 MiB"},
	{oneTopic + "- produce: {count: 1, size: ‸1 parsec}", "1KiB"},
	{oneTopic + "- produce: {value: a, ‸size: 1}", "goes with count"},
	{oneTopic + "- produce: {value: é, acks: ‸2}", "0, 1, all"},
	{oneTopic + "- produce: {value: a, topic: ‸Orders}", `did you mean "orders"?`},
	{oneTopic + "- produce: {value: a, partition: ‸3}", "its last is 2"},
	{oneTopic + "- produce: {value: a, via: ‸rack:a}", "one broker"},
	{oneTopic + "- {produce: {value: a, partition: 1}, partition: ‸1}", "both in and beside"},
	{twoTopics + "- produce: ‸{value: a}", "several topics"},
	{oneTopic + "- cut: {from: 1, to: ‸clients}", "from: clients"},
	{oneTopic + "- cut: {from: 1, traffic: ‸client}", "from: clients"},
	{oneTopic + "- slow: ‸{from: 1}", "needs a latency"},
	{oneTopic + "- heal: ‸3", "or all"},
	{oneTopic + "- alter: ‸{topic: orders}", "changes nothing"},
	{oneTopic + "- alter: {broker: 1, ‸cluster: true}", "both"},
	{oneTopic + "- create_topic: {name: ‸orders, replicas: [1]}", "exists already"},
	{oneTopic + "- reassign: {replicas: [1, ‸7]}", "broker 7 is not"},
	{oneTopic + "- reassign: {replication_factor: ‸4}", "more than the 3 brokers"},
	{oneTopic + "- add_broker: {id: ‸3}", "already in this cluster"},
	{"cluster: {brokers: 64}\nsteps: [add_broker: ‸65]", "more than 64 brokers"},
	{oneTopic + "- roll: {config: {‸node.id: 1}}", "sets node.id itself"},
	{oneTopic + "- load: {idempotent: true, acks: ‸1}", "needs acks all"},
	{oneTopic + "- load: {linger: ‸1 lag}", "fixed time"},
	{oneTopic + "- load: {}\n- load: ‸{}", "already a load"},
	{oneTopic + "- load: {stop: ‸x}", "no load"},
	{oneTopic + "- load: {}\n- load: {stop: load}\n- load: {stop: ‸load}", "stopped already"},
	{oneTopic + "- wait: ‸5", "such as 500ms"},
	{oneTopic + "- wait: ‸25h", "at most 24h"},
	{oneTopic + "- {kill: 1, ‸grace: 3s}", "no stop"},
	{oneTopic + "- {stop: 1, grace: ‸0s}", "longer than zero"},
	// Expectations
	{oneTopic + "- {stop: 1, expect: {result: ‸killed}}", "add `grace: 3s`"},
	{oneTopic + "- {stop: 1, expect: {result: ‸exited}}", "ok, killed"},
	{oneTopic + "- {roll: all, expect: {result: ‸not-joined}}", `did you mean "not_joined"?`},
	{oneTopic + "- {elect: unclean, expect: {result: ‸exited}}", "not an outcome"},
	{oneTopic + "- {roll: {nodes: 1}, expect: {result: exited}}\n- start: 1\n- start: ‸2", "already running"},
	{oneTopic + "- {add_broker: 4, expect: {result: exited}}\n- start: 4\n- start: ‸4", "already running"},
	{oneTopic + "- expect: {exited: [c1]}\n- start: c1\n- start: ‸1", "already running"},
	{oneTopic + "- expect: {exited: [‸leader]}", "keep it with `as`"},
	{oneTopic + "- expect: {‸exited: [1], seen: true}", "metadata history"},
	{oneTopic + "- expect: {violates: [‸noloss]}", `did you mean "no-loss"?`},
	{oneTopic + "- expect: {violates: [no-loss, ‸no-loss]}", "twice"},
	{oneTopic + "- expect: {‸violates: [], for: 1s}", "after a wait step"},
	{oneTopic + "- expect: ‸{partition: 1}", "expects nothing"},
	{oneTopic + "- expect: {‸irs: [1]}", `did you mean "isr"?`},
	{oneTopic + "- expect:\n    ‸isr:", "[] for none"},
	{oneTopic + "- expect: {isr: [‸leader]}", "keep it with `as`"},
	{oneTopic + "- expect: {hw: ‸{min: 3, max: 1}}", "above max"},
	{oneTopic + "- expect: {leo: {‸4: 1}}", "broker 4 is not"},
	{oneTopic + "- {kill: 1, expect: {result: ‸ok}}", "no request"},
	{oneTopic + "- {elect: unclean, expect: {result: ‸NotEnoughReplicasException}}", "did you mean NOT_ENOUGH_REPLICAS?"},
	{oneTopic + "- {elect: unclean, expect: {result: ‸NOT_LEADER_FOR_PARTITION}}", "NOT_LEADER_OR_FOLLOWER"},
	{oneTopic + "- expect: {node: 1, config: {‸replica.lag.time.max.ms: 10000}}", "timers: default"},
	{oneTopic + "- expect: {seen: true, ‸hw: 1}", "metadata history"},
	{oneTopic + "- expect: {isr: [1], seen: true, since: ‸later}\n- id: later", "no step with the id"},
	{oneTopic + "- {id: a, expect: {isr: [1], ‸since: a}}", "neither"},
	{oneTopic + `- expect: {log: {node: 1, matches: ‸"(?=x)"}}`, "RE2"},
	{oneTopic + "- expect: {‸p99: 1s}", "load: NAME"},
	{oneTopic + "- expect: {lost: ‸0}", "load: NAME"},
	{oneTopic + "- {load: {}, expect: {load: load, p99: {max: ‸other}}}", "no load"},
	{oneTopic + "- {load: {}, expect: {load: ‸load}}", "nothing is expected"},
	{twoTopics + "- expect: {hw: 1, claim: ‸no-los}", `did you mean "no-loss"?`},
	{twoTopics + "- expect: {hw: 1, partition: ‸1}", "several topics"},
	{"steps: [expect: {‸hw: 1}]", "no topic so far"},
}

func checkRefused(t *testing.T, source, message string) Position {
	t.Helper()
	_, err := Parse("bad.yaml", []byte(source))
	problem, ok := errors.AsType[*Error](err)
	if !ok || !strings.Contains(problem.Message, message) {
		t.Errorf("%q\n got: %v\nwant: %s", text.Clip(source, 300), err, message)
		return Position{}
	}
	return problem.Position
}

func TestErrorsSayWhereAndWhat(t *testing.T) {
	for _, c := range badFiles {
		before, after, _ := strings.Cut(c.source, here)
		lines := strings.Split(before, "\n")
		want := Position{"bad.yaml", len(lines), utf8.RuneCountInString(lines[len(lines)-1]) + 1}
		if got := checkRefused(t, before+after, c.message); got != want {
			t.Errorf("%q\n is refused at %v, want %v", c.source, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	indented := ""
	for i := range 40 {
		indented += strings.Repeat(" ", i) + "a:\n"
	}
	checkRefused(t, aliases, "expands to more than")
	checkRefused(t, indented, "nested more than")
	checkRefused(t, strings.Repeat("[", 50_000), "nested more than")
	checkRefused(t, strings.Repeat("- ", 5_000), "nested more than")
	checkRefused(t, strings.Repeat("a: ", 100), "nested more than")
	checkRefused(t, strings.Repeat("a: 1\n", maxKeys+1), "more than 10000 keys")
	checkRefused(t, strings.Repeat("a", maxKeyBytes+1)+": 1", "longer than 255 bytes")
	for _, empties := range []string{strings.Repeat("-\n", 2000), strings.Repeat("- a:\n", 2000), "{" + strings.Repeat("a, b: ,", 600) + "}"} {
		checkRefused(t, empties, "are empty")
	}
	checkRefused(t, strings.Repeat("#", maxFileBytes+1), "larger than 2 MiB")
	mustParse(t, oneTopic+strings.Repeat("- expect:\n  - hw: 1\n  - hw:\n      min: 1\n", maxEmptyValues+1))
	most := "steps:\n" + strings.Repeat("- wait: 1s\n", maxSteps)
	checkRefused(t, most+"- wait: 1s", "more than 10000 steps")
	if _, err := mustParse(t, most).ParseSteps("do", 1, []byte("wait: 1s")); err == nil {
		t.Error("ParseSteps went past the limit on steps")
	}
}
