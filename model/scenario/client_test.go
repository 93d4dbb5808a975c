package scenario

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestMistakesAboutClientsAreRefusedWithTheWayOut(t *testing.T) {
	const pay = "steps:\n- app: {name: pay, run: x}\n"
	for text, want := range map[string]string{
		pay + "- app: {name: pay, run: y}":                                   "3:15: there is already an app \"pay\"",
		pay + "- app: {stop: pya}":                                           `did you mean "pay"?`,
		pay + "- app: {stop: pay, wait: true}":                               "cannot have both stop and wait",
		pay + "- app: {stop: pay, at: Produce}":                              "at says when to kill",
		pay + "- app: {kill: pay, at: OffsetComit}":                          `did you mean "OffsetCommit"?`,
		pay + "- {app: {kill: pay}, grace: 1s}":                              "this step is no stop",
		pay + "- expect: {client: pai, lost: 0}":                             `did you mean "pay"?`,
		pay + "- expect: {client: pay}":                                      "nothing is expected of client pay",
		pay + "- expect: {skipped: 0}":                                       "add `load: NAME` or `client: NAME`",
		pay + "- drop: {request: Produce, response: Produce}":                "cannot have both request and response",
		pay + "- hold: {response: Produce}":                                  "only the response to a node can be held",
		pay + "- hold: {request: Produce, client: pai}":                      `did you mean "pay"?`,
		pay + "- hold: {request: BrokerHeartbeat}":                           "only nodes send BrokerHeartbeat",
		pay + "- hold: {request: Produce, from: 1}":                          "is not a request that nodes send to each other",
		pay + "- hold: {request: Produce, for: 1s}":                          "for goes with the requests of a node",
		pay + "- drop: {request: AlterPartition, from: 1, to: 2}":            "goes to a controller, and 2 is a broker",
		pay + "- {roll: all, careful: true}":                                 "is a key of roll, and not of the step",
		pay + "- {roll: all, expect: {result: unsafe}}":                      "add `careful: true`",
		pay + "- drop: {request: WriteTxnMarkers, from: c1}":                 "c1 is a dedicated controller",
		pay + "- quota: {client: highwater-step}":                            "are its own",
		pay + "- leave: a":                                                   "no group has a member",
		pay + "- expect: {healthy: true, for: 1s}":                           "healthy is tried once",
		oneTopic + "- damage: {broker: 1, file: index}":                      "as it is up: kill or stop it first",
		oneTopic + "- move_disk: {broker: 1}":                                "raise cluster.disks",
		oneTopic + "- consume: {group: g, member: a}\n- consume: {group: g}": "give this one a name",
		oneTopic + "- consume: {group: g, session: 1s}":                      "add member",
		"cluster: {controllers: combined, controller_config: {a: b}}":        "move these to config",
		pay + "- release: all":                                               "no step so far holds a request",
		"steps: [{app: {name: a}}]":                                          "app needs one of run, image, stop",
		"steps: [{app: {run: ' '}}]":                                         "run must be a command",
		"steps: [{app: {run: x, env: {'A=B': c}}}]":                          "is not the name of an environment variable",
		"cluster: {security: {protocol: TLS}}":                               "write one of SSL, SASL_PLAINTEXT, SASL_SSL",
		"cluster: {security: {protocol: sasl_ssl}}":                          "SASL_SSL needs users",
		"cluster: {security: {protocol: SSL, users: {a: b}}}":                "write SASL_SSL, or remove users",
		"cluster: {security: {protocol: SASL_SSL, users: {a b: c}}}":         "cannot be a user's name",
	} {
		_, err := Parse("mine", []byte(text))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), text)
	}
}

func TestAnOutsideClientMayHaveAnyIDAndASecuredClusterReadsBack(t *testing.T) {
	s := mustParse(t, `
cluster: {security: {protocol: sasl_ssl, users: {app: 'se"cret', other: 123}}}
steps:
- app: {run: x}
- external: a console producer
  expect: [{client: "", acknowledged: {min: 1}}, {client: "a b: c", skipped: 0, redelivered: {max: 3}}]`)
	NewWithT(t).Expect(s.Cluster.Security).To(Equal(Security{SASLSSL, map[string]string{"app": `se"cret`, "other": "123"}}))
	checkRoundTrip(t, s)
}
