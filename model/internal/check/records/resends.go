package records

import (
	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// try is one record of one send. Where a send's records stay together, its first stands for them all.
type try struct {
	*ledger.Send
	index int32
}

// chain is the tries of a record that was sent more than once, in order.
type chain struct {
	tries []try
	// equals is shared with the other records of its client and topic that have its content.
	equals *equals
}

// equals is the records of one client and topic that have the same key, value and headers.
type equals struct {
	// records counts them, and failed holds, oldest first, their tries that may yet be followed by a resend.
	records int
	failed  []try
}

type contentKey struct {
	client *ledger.Client
	// What is sent again in another transaction is no resend: the first was aborted, or the client cannot know.
	transaction *ledger.Transaction
	topic       string
	hash        uint64
}

// sequenceKey is the place of a record in what an idempotent producer writes to a partition.
type sequenceKey struct {
	partition scenario.Partition
	history.Sequence
}

// resends tells which records are tries of the same one. A load numbers its records. The wire has no id for those of other clients,
// so there a resend is a record with the content of an earlier try that had no success, or with the content and the sequence number of any.
type resends struct {
	chains map[try]*chain
	// split holds the sends that have a record in a chain.
	split map[*ledger.Send]bool
	// reused holds the sends whose sequence number an earlier one had, with other records.
	reused map[*ledger.Send]bool
}

// triesOf returns all tries of a record, and whether its client has sent other records with its content.
func (r resends) triesOf(t try) (tries []try, ambiguous bool) {
	if c := r.chains[t]; c != nil {
		return c.tries, c.equals != nil && c.equals.records > 1
	}
	return []try{t}, false
}

func (r resends) link(earlier, next try, of *equals) {
	c := r.chains[earlier]
	if c == nil {
		c = &chain{tries: []try{earlier}, equals: of}
		r.chains[earlier] = c
	}
	c.tries, r.chains[next] = append(c.tries, next), c
	r.split[earlier.Send], r.split[next.Send] = true, true
}

// followed reports whether a try already has a later one.
func (r resends) followed(t try) bool {
	c := r.chains[t]
	return c != nil && c.tries[len(c.tries)-1] != t
}

func (t try) hash() uint64 { return t.Records.At(int(t.index)).Hash }

// sequence is zero for a producer that is not idempotent.
func (t try) sequence() sequenceKey {
	if t.Sequence == nil {
		return sequenceKey{}
	}
	key := sequenceKey{t.Partition, *t.Sequence}
	key.Number += t.index
	return key
}

// guesser finds the resends of apps and outside clients.
type guesser struct {
	resends
	// doubtful holds the contents that have failed somewhere. Only those need following, which is few of many.
	doubtful map[uint64]bool
	equals   map[contentKey]*equals
	// batches has the latest batch with each sequence number, and failed each failed try that had one.
	batches map[sequenceKey]*ledger.Send
	failed  map[sequenceKey]try
}

func findResends(sends []*ledger.Send) resends {
	g := guesser{
		resends:  resends{chains: map[try]*chain{}, split: map[*ledger.Send]bool{}, reused: map[*ledger.Send]bool{}},
		doubtful: map[uint64]bool{}, equals: map[contentKey]*equals{}, batches: map[sequenceKey]*ledger.Send{}, failed: map[sequenceKey]try{},
	}
	for _, s := range sends {
		for i := 0; s.Failed() && i < s.Records.Len(); i++ {
			g.doubtful[s.Records.At(i).Hash] = true
		}
	}
	type producer struct {
		client    *ledger.Client
		partition scenario.Partition
	}
	latest := map[producer]*ledger.Send{}
	for _, s := range sends {
		if s.Records != nil {
			g.add(s)
		} else if key := (producer{s.Client(), s.Partition}); key.client.Role == history.Load {
			// A load has one batch in flight in each partition.
			if before := latest[key]; before != nil && before.Numbers[0] == s.Numbers[0] {
				g.link(try{before, 0}, try{s, 0}, nil)
			}
			latest[key] = s
		}
	}
	return g.resends
}

func (g guesser) add(s *ledger.Send) {
	twin := g.twinOf(s)
	if twin == nil && len(g.doubtful) == 0 {
		return
	}
	for index := range s.Count {
		t := try{s, index}
		var same *equals
		if g.doubtful[t.hash()] {
			key := contentKey{s.Client(), s.Transaction, s.Partition.Topic, t.hash()}
			if g.equals[key] == nil {
				g.equals[key] = &equals{}
			}
			same = g.equals[key]
		}
		if twin != nil {
			g.link(try{twin, index}, t, same)
		} else if same != nil {
			g.follow(t, same)
		}
		if s.Failed() {
			same.failed = append(same.failed, t)
		}
		if s.Failed() && s.Sequence != nil {
			g.failed[t.sequence()] = t
		}
	}
}

// twinOf returns the first send of the same batch with the same sequence number, or nil. Kafka stores only one of the two.
func (g guesser) twinOf(s *ledger.Send) *ledger.Send {
	if s.Sequence == nil {
		return nil
	}
	key := try{s, 0}.sequence()
	earlier := g.batches[key]
	if earlier != nil && earlier.Count == s.Count && earlier.Hash == s.Hash {
		return earlier
	}
	g.batches[key] = s
	for index := int32(0); earlier != nil && index < min(s.Count, earlier.Count); index++ {
		if (try{s, index}).hash() != (try{earlier, index}).hash() {
			g.reused[s] = true
		}
	}
	return nil
}

// follow links a try to the failed one that it repeats, or counts it as a new record.
func (g guesser) follow(t try, same *equals) {
	if earlier, known := g.failed[t.sequence()]; known && earlier.hash() == t.hash() {
		g.link(earlier, t, same)
		return
	}
	for ; len(same.failed) > 0; same.failed = same.failed[1:] {
		oldest := same.failed[0]
		// An idempotent producer that repeats its contents shows by the sequence number which are resends.
		if g.followed(oldest) || oldest.Sequence != nil && same.records > 1 {
			continue
		}
		// A request that was still open on the same connection had not failed yet.
		if oldest.Via == t.Via && oldest.Ended > t.At || oldest.Send == t.Send {
			break
		}
		g.link(oldest, t, same)
		return
	}
	same.records++
}
