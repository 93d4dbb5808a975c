package drill

import (
	"cmp"
	"slices"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// rejoining is the waits that a command is given after a crash. Its group keeps the dead member for a session, 45 s in most libraries.
var rejoining = slices.Concat(patience, slices.Repeat([]time.Duration{5 * time.Second}, 12))

// coordinatorRows plays the faults that fit a command which is in a group, or has transactions.
func (p *player) coordinatorRows() (rows []trace.DrillFault) {
	if p.over == "" && p.activity().Group != "" {
		// A library may commit only every few seconds.
		p.awaitFor(patience[:4], func(seen harness.Activity) bool { return seen.Commits > 0 })
	}
	seen := p.activity()
	kill := func(name, topic, key string) {
		log := scenario.CoordinatorOf(scenario.InternalTopic(topic, p.Scenario.StaticConfig()), key)
		f := fault{name, "{kill: leader, %s, as: coordinator_down}", "start: coordinator_down", 0}
		rows = append(rows, p.row(name, func() string { return p.breakLeader(f, log) }))
	}
	if seen.Group != "" {
		kill("a killed group coordinator", scenario.OffsetsTopic, seen.Group)
	}
	if seen.TransactionalID != "" {
		kill("a killed transaction coordinator", scenario.TransactionsTopic, seen.TransactionalID)
	}
	const crash = "a crash before the commit"
	switch {
	case seen.TransactionalID != "":
		rows = append(rows, p.row(crash, func() string { return p.crashAt("EndTxn", func() {}) }), p.row("a late EndTxn", p.endLate))
	case seen.Commits > 0:
		rows = append(rows, p.row(crash, func() string { return p.crashAt("OffsetCommit", func() {}) }))
	}
	return rows
}

// crashAt kills the command in place of its next request of a kind, and starts it again.
func (p *player) crashAt(api scenario.API, meanwhile func()) string {
	p.do("app: {kill: %s, at: %s}", p.app, api)
	if !p.await(func(seen harness.Activity) bool { return !seen.Armed }) {
		p.over = cmp.Or(p.over, "the command sent no "+string(api)+" request")
		return p.over
	}
	meanwhile()
	before := progress(p.activity())
	p.do("app: {start: %s}", p.app)
	p.awaitFor(rejoining, func(seen harness.Activity) bool { return progress(seen) > before })
	return ""
}

// endLate holds an EndTxn request, which the library then sends again. It is delivered once a later transaction is open,
// and the command has died without asking to commit that one.
func (p *player) endLate() string {
	p.do("hold: {request: EndTxn, client: %s}", p.app)
	if !p.await(func(seen harness.Activity) bool { return !seen.Armed }) {
		return "the command ended no transaction meanwhile"
	}
	ended := p.activity().Ended
	if !p.await(func(seen harness.Activity) bool { return seen.Ended > ended }) {
		// A command that fails here starts again in a new epoch, which the late request cannot harm.
		if p.do("release: all"); !p.activity().Running {
			return ""
		}
		return "the command did not go on to another transaction"
	}
	return p.crashAt("EndTxn", func() { p.do("release: all") })
}
