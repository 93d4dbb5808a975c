package trace

import (
	"cmp"
	"slices"
	"time"

	"highwater/model/scenario"
)

// Clients stands for every Kafka client as the source of a connection.
const Clients NodeID = -2

// Link is the connections that one source opens to one listener of a node.
type Link struct {
	From NodeID `json:"from"`
	To   NodeID `json:"to"`
	// Traffic is never scenario.AllTraffic.
	Traffic scenario.Traffic `json:"traffic"`
}

// Impairment is what happens to the frames that go one way on a link.
type Impairment struct {
	Cut     bool          `json:"cut,omitempty"`
	Latency time.Duration `json:"latency,omitempty"`
	Jitter  time.Duration `json:"jitter,omitempty"`
	// Bandwidth is in bytes a second; 0 for no limit.
	Bandwidth int64 `json:"bandwidth,omitempty"`
}

// LinkFault is all that is wrong with one link.
type LinkFault struct {
	Link
	Requests  Impairment `json:"requests,omitzero"`
	Responses Impairment `json:"responses,omitzero"`
	DropAcks  bool       `json:"drop_acks,omitempty"`
}

// Cut reports whether the link is silent in either direction.
func (f LinkFault) Cut() bool { return f.Requests.Cut || f.Responses.Cut }

// RoundTrip is the longest delay that the fault adds to a request and its response, bandwidth aside.
func (f LinkFault) RoundTrip() time.Duration {
	return f.Requests.Latency + f.Requests.Jitter + f.Responses.Latency + f.Responses.Jitter
}

// Sluggish reports whether the link is so slow that a step with `settle: false` does not wait for it.
func (f LinkFault) Sluggish() bool {
	return f.RoundTrip() >= 250*time.Millisecond || f.Requests.Bandwidth > 0 || f.Responses.Bandwidth > 0
}

// LinkFaults is every link fault in force. It is never changed in place.
type LinkFaults []LinkFault

// On returns the fault on a link, which is the zero fault if the link is sound.
func (faults LinkFaults) On(from, to NodeID, traffic scenario.Traffic) LinkFault {
	link := Link{from, to, traffic}
	if i := slices.IndexFunc(faults, func(f LinkFault) bool { return f.Link == link }); i >= 0 {
		return faults[i]
	}
	return LinkFault{Link: link}
}

// Change returns the faults after an edit of each given link. Links that are left sound are dropped.
func (faults LinkFaults) Change(links []Link, edit func(*LinkFault)) LinkFaults {
	next := append(LinkFaults{}, faults...)
	for _, link := range links {
		i := slices.IndexFunc(next, func(f LinkFault) bool { return f.Link == link })
		if i < 0 {
			i, next = len(next), append(next, LinkFault{Link: link})
		}
		edit(&next[i])
	}
	next = slices.DeleteFunc(next, func(f LinkFault) bool { return f == LinkFault{Link: f.Link} })
	slices.SortFunc(next, func(a, b LinkFault) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Traffic, b.Traffic))
	})
	return next
}
