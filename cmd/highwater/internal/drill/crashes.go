package drill

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
)

// moment is when an app is killed: in place of sending a request, or of getting its answer.
type moment string

const (
	before moment = "at"
	after  moment = "after"
)

// crashes returns those that fit the app. Only inputs with ids show what most of them do.
func (p *player) crashes() (faults []fault) {
	seen := p.activity()
	var commit scenario.API
	if seen.TransactionalID != "" {
		commit = "EndTxn"
	} else if seen.Commits > 0 {
		commit = "OffsetCommit"
	}
	if commit != "" {
		faults = append(faults, fault{"a crash before the commit", func() string { return p.crash(before, commit, func() {}) }})
	}
	if commit == "EndTxn" {
		faults = append(faults, fault{"a late EndTxn", p.endLate})
	}
	if !p.followed {
		return faults
	}
	if commit != "" {
		faults = append(faults, fault{"a crash after the commit", func() string { return p.crash(after, commit, func() {}) }})
	} else if len(seen.Wrote) > 0 && !p.unacknowledged() {
		// Whatever notes its work as done, such as an outbox, has not heard of this write.
		faults = append(faults, fault{"a crash after a write", func() string { return p.crash(after, "Produce", func() {}) }})
	}
	if len(seen.Wrote) > 0 {
		return append(faults, fault{"a crash with its writes held", p.crashHolding})
	}
	return append(faults, fault{"a crash", p.kill})
}

// crash kills the app at its next request of a kind, and starts it again.
func (p *player) crash(when moment, api scenario.API, meanwhile func()) string {
	p.do("app: {kill: %s, %s: %s}", p.app, when, api)
	return p.afterDoom(api, meanwhile)
}

func (p *player) afterDoom(api scenario.API, meanwhile func()) (notShown string) {
	if !p.await(sprung) {
		if notShown = "the command sent no " + string(api) + " request"; !p.activity().Running {
			return notShown
		}
		p.do("app: {kill: %s}", p.app)
	}
	// The trap has sprung a moment before the app is gone.
	p.await(func(seen harness.Activity) bool { return !seen.Running })
	meanwhile()
	p.restart(p.app)
	return notShown
}

// endLate holds an EndTxn request, which the library then sends again. It is delivered once a later transaction is open,
// and the command has died without asking to commit that one.
func (p *player) endLate() string {
	p.do("hold: {request: EndTxn, client: %s}", p.app)
	if !p.await(sprung) {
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
	return p.crash(before, "EndTxn", func() { p.do("release: all") })
}

// crashHolding holds the app's writes for long enough that it has its usual chance to commit, or to accept more.
func (p *player) crashHolding() string {
	const least, most = 2 * time.Second, 40 * time.Second
	earlier := p.activity()
	p.do("app: {kill: %s, holding: %s}", p.app, min(least+earlier.CommitGap*6/5, most).Round(time.Second))
	commits := p.activity().Commits
	switch p.restart(p.app); {
	case commits == 0 && earlier.Group != "":
		return "the command is in group " + earlier.Group + " but has committed nothing, so a commit that runs ahead of its writes cannot be seen: have it commit more often"
	case commits == earlier.Commits && earlier.CommitGap > most:
		return fmt.Sprintf("the command may go %s without a commit, and writes are held for at most %s: have it commit more often",
			earlier.CommitGap.Round(time.Second), most)
	}
	return ""
}

func (p *player) kill() string {
	p.do("app: {kill: %s}", p.app)
	p.restart(p.app)
	return ""
}

// deployments returns what happens to an app's instances in everyday operation.
func (p *player) deployments() []fault {
	if !p.followed {
		return nil
	}
	faults := []fault{{"a redeploy", p.redeploy}}
	if len(p.apps) > 1 {
		faults = append(faults, fault{"a killed instance", p.killOne}, fault{"a frozen instance", p.freezeOne}, fault{"an added instance", p.addOne})
	}
	return faults
}

func (p *player) redeploy() string {
	earlier := p.activity().Requests
	p.stop(p.app, false)
	if p.restart(p.app); !p.spec.Thorough {
		return ""
	}
	p.awaitWork(true)
	p.do("wait: %s", max(takeover, p.activity().CommitGap*6/5).Round(time.Second))
	p.usual = map[scenario.API]bool{}
	for api, count := range p.activity().Requests {
		p.usual[api] = count > earlier[api]
	}
	return ""
}

// takeover is how long the other instances are given to take on the partitions of one that has gone: a usual heartbeat, and some work.
const takeover = 7 * time.Second

func (p *player) killOne() string {
	p.do("app: {kill: %s}", p.app)
	p.evict(p.app)
	p.do("wait: %s", takeover)
	p.restart(p.app)
	return ""
}

// freezeOne makes a zombie: it wakes with work in hand that another instance has been given since. It may exit when it learns that.
func (p *player) freezeOne() string {
	p.do("app: {pause: %s}", p.app)
	p.evict(p.app)
	p.do("wait: %s", takeover)
	p.do("app: {resume: %s}", p.app)
	if p.do("wait: %s", takeover); !p.activity().Running {
		p.stop(p.app, true)
		p.restart(p.app)
	}
	return ""
}

func (p *player) addOne() string {
	added := p.nextInstance()
	if p.act(added).Number == 0 {
		return cmp.Or(p.over, "it could not be started")
	}
	p.apps = append(p.apps, added)
	p.do("wait: %s", takeover)
	return ""
}

// steady are the requests that an app sends as it works. It is restarted to make it send any other.
var steady = []scenario.API{
	"Produce", "Fetch", "OffsetCommit", "Heartbeat", "ConsumerGroupHeartbeat", "AddPartitionsToTxn", "AddOffsetsToTxn", "TxnOffsetCommit", "EndTxn",
}

// derivedFaults returns those of --thorough: four for each kind of request that the app sends.
func (p *player) derivedFaults() (faults []fault) {
	if !p.spec.Thorough {
		return nil
	}
	seen := p.activity()
	for _, api := range slices.Sorted(maps.Keys(seen.Requests)) {
		atStart := !slices.Contains(steady, api)
		// An app that is restarted has left no LeaveGroup to catch, and one whose inputs are not followed may not bear a restart.
		if api == "LeaveGroup" || (atStart || p.followed) && !p.usual[api] {
			continue
		}
		for _, side := range []string{"request", "response"} {
			if side == "request" || api != "Produce" {
				faults = append(faults, fault{fmt.Sprintf("a lost %s %s", api, side), func() string { return p.lose(api, side, atStart) }})
			}
		}
		if p.followed {
			faults = append(faults,
				fault{"a crash before " + string(api), func() string { return p.crashDerived(before, api, atStart) }},
				fault{"a crash after " + string(api), func() string { return p.crashDerived(after, api, atStart) }})
		}
	}
	return faults
}

// unknownMemberLife is the usual session. A member whose id never reached its app cannot be evicted, and holds its group up for so long.
const unknownMemberLife = 45 * time.Second

func (p *player) lose(api scenario.API, side string, atStart bool) string {
	if p.slack = unknownMemberLife; atStart {
		p.stop(p.app, false)
	}
	if p.do("drop: {%s: %s, client: %s}", side, api, p.app); atStart {
		p.restart(p.app)
	}
	if !p.await(sprung) {
		return "the command sent no " + string(api) + " request"
	}
	return ""
}

func (p *player) crashDerived(when moment, api scenario.API, atStart bool) string {
	if p.slack = unknownMemberLife; !atStart {
		return p.crash(when, api, func() {})
	}
	p.stop(p.app, false)
	p.evict(p.app)
	p.do("app: {start: %s, %s: %s}", p.app, when, api)
	return p.afterDoom(api, func() {})
}
