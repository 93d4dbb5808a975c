package scenario

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// sameMeaning compares scenarios, but not where they were written.
var sameMeaning = cmp.Options{
	cmpopts.IgnoreTypes(Position{}),
	cmpopts.IgnoreFields(Scenario{}, "File", "Source"),
	cmp.Transformer("pattern", (*regexp.Regexp).String),
}

const seeds = 400

func checkRoundTrip(t *testing.T, want *Scenario) {
	t.Helper()
	data := Marshal(want)
	got, err := Parse("written.yaml", data)
	if err != nil {
		t.Fatalf("%v\n%s", err, data)
	}
	if !cmp.Equal(want, got, sameMeaning) {
		t.Fatalf("read back differently (-want +got):\n%s\n%s", cmp.Diff(want, got, sameMeaning), data)
	}
}

func TestMarshalReadsBackEqual(t *testing.T) {
	for seed := range seeds {
		checkRoundTrip(t, scenarios.Example(seed))
	}
}

func TestMarshalWritesTheDocumentedStyle(t *testing.T) {
	data := example(t)
	want := strings.Replace(data, "{value: O1, acks: all}", "{value: O1}", 1)
	if diff := cmp.Diff(want, string(Marshal(mustParse(t, data)))); diff != "" {
		t.Error(diff)
	}
}

// everyKeyOfClients has the keys that the builder does not draw.
const everyKeyOfClients = `
cluster: {security: {protocol: SASL_SSL, users: {app: secret}}}
steps:
- app: {name: seed, run: ./seed, dir: tools, env: {A: b}, wait: true}
- drop: {response: Produce, client: pay, to: 1, count: 2}
- app: {name: pay, run: ./pay}
- hold: {request: Produce}
- release: all
- app: {pause: pay}
- app: {resume: pay}
- app: {kill: pay, at: OffsetCommit}
- app: {start: pay}
- app: {stop: pay}
  expect: {client: pay, acknowledged: {min: 1}, skipped: 0, redelivered: 0}
`

// everyKeyOfCoordinators has the keys of transactions and groups.
const everyKeyOfCoordinators = `
topics: {in: {replicas: [1, 2]}, out: {replicas: [1, 2]}}
steps:
- producer: {name: pay, transactional_id: payments, protocol: 1, timeout: 5s}
- produce: {value: a, topic: in, producer: pay}
- commit: pay
  expect: {topic: in, committed: [a], lso: 2}
- producer: refund
- abort: refund
- consume: {group: billing, topic: in, count: 1, commit: false, reset: none, isolation: committed, protocol: consumer}
  expect: [{consumed: [a]}, {group: billing, offset: none, lag: {max: 2}, rebalances: 0}]
- pause: {txn: pay}
- resume: {coordinator: billing}
- load: {topic: in, transactional: true, group: copy, members: 2, protocol: classic, isolation: uncommitted, copy_to: out}
`

// everyKeyOfStorage has the keys of disks, logs and the cluster's members.
const everyKeyOfStorage = `
cluster: {controllers: 5, quorum: dynamic, disks: 2, racks: {a: [1, c1], b: [2, c5]}}
topics: {users: {replicas: [1, 2]}}
steps:
- produce: {key: ada, value: a}
- produce: {key: ada, tombstone: true}
  expect: {latest: {}, log_start: 0}
- delete_records: {topic: users, partition: 0, before: 1, timeout: 1s}
- add_partitions: {topic: users, count: 2, assignment: [[2, 1]]}
- fail_disk: {broker: 1, topic: users, partition: 1}
- fail_disk: {broker: 2, disk: 2}
- {power_off: rack:b, keep: all}
- {replace: 2, disk: 2}
- cut: {from: c1, to: c4, mutual: true}
- remove_controller: c5
- add_controller: c5
  expect: {active: controller, voters: [c1, c2, c3, c4, c5]}
- delete_topic: users
- unregister: 2
  expect: {drained: rack:b}
- finalize: current
- alter: {features: {metadata.version: 4.0-IV3}}
after:
- expect: {drained: 2}
`

const everyKeyOfSingleParts = `
cluster: {disks: 2, controller_config: {unclean.leader.election.enable: true}}
topics: {orders: {partitions: 2, replication_factor: 3}}
steps:
- drop: {request: Fetch, from: 1, traffic: controller}
- hold: {response: Fetch, from: 1, to: 2, traffic: replication, for: 1 session}
- move_disk: {broker: 1, topic: orders, partition: 1, disk: 2}
- stop: 1
- damage: {broker: 1, topic: orders, partition: 1, file: snapshot, how: empty}
- quota: {client: pay, produce: 1000, fetch: 2000}
- quota: {loads: true}
- producer: copy
- consume: {group: g, member: a, session: 2s, producer: copy, metadata: [0, 5000]}
- stall: a
- leave: a
  expect: {healthy: false}
after:
- drop: {request: Fetch, from: 1, traffic: controller}
- hold: {response: Fetch, from: 1, to: 2, traffic: replication, for: 1 session}
- expect: {healthy: true}
`

const everyKeyOfInputs = `
topics: {orders: {replicas: [1, 2, 3]}}
steps:
- app: {name: pay, image: pay, instance: 2}
- feed: {topic: orders, file: orders.jsonl, separator: ":", headers: {trace: "{{id}}"}, rate: 10}
- feed: {topic: orders, lines: [a, b], key: "{{id}}"}
- feed: {run: ./order, dir: shop}
- drain: {results: ./rows, dir: shop, within: 5s}
- app: {kill: pay, holding: 2s}
- app: {evict: pay}
- app: {start: pay, after: JoinGroup}
- await_work: 20s
- feed: stop
  expect: {fed: {min: 1}, missing: 0, repeated: 0}
- expect: [{client: pay, abandoned: 0}, {fed: {min: 1}, missing: 0, repeated: 0}]
after:
- drain: {results: ./rows, dir: shop, within: 5s}
`

// The round trip proves that the reader takes in every key that is written. If the written files
// also fit the schema and use all of its keys, the schema neither lacks nor invents one.
func TestSchemaAgreesWithTheReader(t *testing.T) {
	var schema jsonSchema
	if err := json.Unmarshal(Schema(), &schema); err != nil {
		t.Fatal(err)
	}
	used := map[string]bool{}
	files := []string{
		example(t), string(Starter()), "version: 1\ncluster: {racks: {a: [1]}}\nsteps: [{kill: {rack: a}}]",
		everyKeyOfClients, everyKeyOfCoordinators, everyKeyOfStorage, everyKeyOfSetups, everyKeyOfBugs, everyKeyOfSingleParts, everyKeyOfInputs,
	}
	checkRoundTrip(t, mustParse(t, everyKeyOfInputs))
	checkRoundTrip(t, mustParse(t, everyKeyOfSingleParts))
	checkRoundTrip(t, mustParse(t, everyKeyOfStorage))
	checkRoundTrip(t, mustParse(t, everyKeyOfCoordinators))
	checkRoundTrip(t, mustParse(t, everyKeyOfClients))
	for seed := range seeds {
		files = append(files, string(Marshal(scenarios.Example(seed))))
	}
	for _, file := range files {
		if !schema.accepts(readYAML("f", file), used) {
			t.Fatalf("the schema refuses:\n%s", file)
		}
	}
	schema.walk(func(name string, property *jsonSchema) {
		if property.Description == "" {
			t.Errorf("%s has no description", name)
		}
		if !used[name+property.Description] {
			t.Errorf("no file uses %s (%s)", name, property.Description)
		}
	})
	for _, file := range []string{"stepz: []", "steps: [{kill: 1, expect: {hw: {least: 1}}}]", "steps: [{cut: {to: 1}}]", "cluster: {timers: slow}", "steps: [{consume: {topic: a}}]", "steps: [{consume: {group: a, reset: oldest}}]"} {
		if schema.accepts(readYAML("f", file), used) {
			t.Errorf("the schema accepts %s", file)
		}
	}
}

type jsonSchema struct {
	Description, Type    string
	Enum, Required       []string
	AnyOf                []*jsonSchema
	Items                *jsonSchema
	Properties           map[string]*jsonSchema
	AdditionalProperties json.RawMessage
}

func (s *jsonSchema) walk(visit func(string, *jsonSchema)) {
	for name, property := range s.Properties {
		visit(name, property)
	}
	for _, child := range slices.Concat(s.AnyOf, slices.Collect(maps.Values(s.Properties)), []*jsonSchema{s.Items, s.others()}) {
		if child != nil {
			child.walk(visit)
		}
	}
}

func (s *jsonSchema) others() *jsonSchema {
	var others jsonSchema
	if json.Unmarshal(s.AdditionalProperties, &others) != nil {
		return nil
	}
	return &others
}

// accepts notes each key that it meets in used. Any scalar passes as a string.
func (s *jsonSchema) accepts(n *node, used map[string]bool) bool {
	switch s.Type {
	case "":
		return s.AnyOf == nil || slices.ContainsFunc(s.AnyOf, func(option *jsonSchema) bool { return option.accepts(n, used) })
	case "array":
		return n.kind == listNode && !slices.ContainsFunc(n.items, func(item *node) bool { return !s.Items.accepts(item, used) })
	case "object":
		for _, e := range n.entries {
			property := s.Properties[e.key.text]
			if property == nil {
				property = s.others()
			}
			if property == nil || !property.accepts(e.value, used) {
				return false
			}
			used[e.key.text+property.Description] = true
		}
		return n.kind == mapNode && !slices.ContainsFunc(s.Required, func(name string) bool {
			return !slices.ContainsFunc(n.entries, func(e entry) bool { return e.key.text == name })
		})
	case "integer":
		return n.isNumber()
	case "boolean":
		return n.boolean
	case "null":
		return n.kind == nullNode
	}
	return n.kind == scalarNode && (s.Enum == nil || slices.Contains(s.Enum, n.text))
}
