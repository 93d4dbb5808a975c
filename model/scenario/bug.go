package scenario

import (
	"slices"
	"strings"
)

// Bug is a known bug of Kafka's, which a scenario shows by failing.
type Bug struct {
	Ticket string
	// Releases are those that have it: any that meets one of the conditions.
	Releases []Condition
}

var bugForm = newForm("a bug", `{ticket: KAFKA-20322, releases: "4.2.0"}`,
	must("ticket", aString, "Its ticket."),
	must("releases", oneOrList(aVersion), `The releases that have it, such as ">=4.0, <4.2.1". In a list, each entry adds some.`),
)

func (n *node) bug() *Bug {
	f := n.fields(bugForm)
	releases := each(f.get("releases").atLeastOne(), func(item *node) Condition { return Condition{Kafka: item.constraints()} })
	return &Bug{Ticket: f.get("ticket").line(), Releases: releases}
}

func (b *Bug) write() *written {
	if b == nil {
		return mapping()
	}
	return mapping().putText("ticket", b.Ticket).put("releases", sequence(b.Releases, func(c Condition) *written {
		return quoted(strings.Join(each(c.Kafka, Constraint.String), ", "))
	}))
}

// In reports whether a release has the bug.
func (b *Bug) In(release Version) bool {
	return slices.ContainsFunc(b.Releases, func(c Condition) bool { return c.Holds(Profile{Kafka: release}) })
}

// FreeAfter returns the first known release after one that does not have the bug, or zero.
func (b *Bug) FreeAfter(release Version) Version {
	for _, later := range Releases() {
		if later.Compare(release) > 0 && !b.In(later) {
			return later
		}
	}
	return Version{}
}
