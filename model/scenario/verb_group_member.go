package scenario

import (
	"maps"
	"slices"
)

// Stall ends the heartbeats of a named member for good. It does not notice what becomes of its group.
type Stall struct{ Member string }

// Leave has a named member leave its group.
type Leave struct{ Member string }

// Verb implements Action.
func (Stall) Verb() string { return "stall" }

// Verb implements Action.
func (Leave) Verb() string { return "leave" }

var (
	stallVerb = verb{
		key:   may("stall", aScalar, "Ends the heartbeats of this member of a group."),
		read:  func(s stepReader, n *node) Action { return Stall{s.seatedMember(n)} },
		types: []knownAction{Stall{}}, result: noResult, usage: Usage{Value: "MEMBER"},
	}
	leaveVerb = verb{
		key:   may("leave", aScalar, "Has this member leave its group."),
		read:  func(s stepReader, n *node) Action { return Leave{s.seatedMember(n)} },
		types: []knownAction{Leave{}}, result: requestResult, is: Asks | Waits, usage: Usage{Value: "MEMBER"},
	}
)

func (r *reader) seatedMember(n *node) string {
	if _, seated := r.seated[n.scalar()]; !seated {
		n.fail("no group has a member %s at this point: name one with `member` in an earlier consume step", n.describe())
	}
	return n.text
}

// checkSeat refuses a consumer that does not fit the members which are in their groups.
func (r *reader) checkSeat(f fields, c Consume) {
	if key := f.first("session"); key != nil && (c.Member == "" || c.ConsumerProtocol) {
		key.fail("session is that of a named member of the classic protocol: add member, or set group.consumer.session.timeout.ms in cluster.config")
	}
	for _, name := range slices.Sorted(maps.Keys(r.seated)) {
		switch other := r.seated[name]; {
		case name == c.Member && (other.Group != c.Group || other.ConsumerProtocol != c.ConsumerProtocol):
			f.get("member").fail("member %s is in group %s under another protocol or group name: repeat those, or have it leave first", name, other.Group)
		case other.Group != c.Group:
		case c.Member == "":
			f.get("group").fail("member %s is in this group, and owns some of its partitions: give this one a name with member, or have %[1]s leave first", name)
		case other.Topic != c.Topic:
			f.get("group").fail("member %s of this group reads %s: read the same topic, or choose another group", name, other.Topic)
		}
	}
}

func (s Stall) write(writer) *written { return quoted(s.Member) }
func (s Stall) describe() string      { return "stall member " + s.Member }

func (l Leave) write(writer) *written { return quoted(l.Member) }
func (l Leave) describe() string      { return "have member " + l.Member + " leave" }

func (l Leave) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	delete(r.seated, l.Member)
	return nil
}
