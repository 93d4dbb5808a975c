package workload

import "highwater/model/scenario"

// try is one record of one send.
type try struct {
	send   int32
	number int64
}

// chain is the tries of a record that was sent more than once, in order.
type chain struct {
	tries []try
	// content is shared with the other records of its client and topic that are equal to it.
	content *content
	// seen is set once a copy has been found in a log.
	seen bool
}

// content is the records of one client and topic that have the same key, value and headers.
type content struct {
	// records counts them, and failed holds, oldest first, their tries that may yet be followed by a resend.
	records int
	failed  []try
}

type contentKey struct {
	client int32
	// What is sent again in another transaction is no resend: the first was aborted, or the client cannot know.
	transaction int32
	topic       string
	hash        uint64
}

// sequenceKey is the place of a record, or of a batch's first, in what an idempotent producer writes to a partition.
type sequenceKey struct {
	partition scenario.Partition
	sequence
}

// resends tells which records are tries of the same one. The wire has no id for a record, so a resend is a record with
// the content of an earlier try that had no success, or with the content and the sequence number of any earlier try.
type resends struct {
	// chains holds each chain by the number of each of its tries, and chained has those numbers.
	chains  map[int64]*chain
	chained numbers
	// reused holds the sends whose sequence number an earlier one had, with other records.
	reused map[int32]bool
}

func (r *resends) link(earlier, next try, of *content) {
	c := r.chains[earlier.number]
	if c == nil {
		c = &chain{tries: []try{earlier}, content: of}
		r.chains[earlier.number] = c
		r.chained.add(earlier.number)
	}
	c.tries, r.chains[next.number] = append(c.tries, next), c
	r.chained.add(next.number)
}

// followed reports whether a try already has a later one.
func (r *resends) followed(t try) bool {
	c := r.chains[t.number]
	return c != nil && c.tries[len(c.tries)-1] != t
}

func (s send) failed() bool { return s.result != "" && !s.result.Acknowledged() }

func (s send) idempotent() bool { return s.sequence.producerID >= 0 }

func (a *clientAudit) sequenceOf(t try) sequenceKey {
	s := a.sends[t.send]
	key := sequenceKey{a.partitions[s.place], s.sequence}
	key.next += int32(t.number - s.first)
	return key
}

func (a *clientAudit) findResends() {
	a.resends = resends{chains: map[int64]*chain{}, reused: map[int32]bool{}}
	// Only a content that has failed somewhere needs following, which is few of many.
	doubtful := map[uint64]bool{}
	for _, s := range a.sends {
		for number := s.first; s.failed() && number < s.first+int64(s.count); number++ {
			doubtful[a.contents[number]] = true
		}
	}
	contents, batches, failed := map[contentKey]*content{}, map[sequenceKey]int32{}, map[sequenceKey]try{}
	for i, s := range a.sends {
		twin := a.twinOf(int32(i), batches)
		for k := range int64(s.count) {
			t, hash := try{int32(i), s.first + k}, a.contents[s.first+k]
			var equal *content
			if doubtful[hash] {
				key := contentKey{a.links[s.link].client, s.transaction, a.partitions[s.place].Topic, hash}
				if equal = contents[key]; equal == nil {
					equal = &content{}
					contents[key] = equal
				}
			}
			switch {
			case twin >= 0:
				a.link(try{twin, a.sends[twin].first + k}, t, equal)
			case equal == nil:
			default:
				a.follow(t, equal, failed)
			}
			if s.failed() {
				if equal.failed = append(equal.failed, t); s.idempotent() {
					failed[a.sequenceOf(t)] = t
				}
			}
		}
	}
}

// twinOf returns the first send of the same batch with the same sequence number, or -1. Kafka stores only one of the two.
func (a *clientAudit) twinOf(i int32, batches map[sequenceKey]int32) int32 {
	s := a.sends[i]
	if !s.idempotent() {
		return -1
	}
	key := a.sequenceOf(try{i, s.first})
	twin, known := batches[key]
	if !known {
		batches[key] = i
		return -1
	}
	earlier := a.sends[twin]
	for k := range int64(min(s.count, earlier.count)) {
		if a.contents[s.first+k] != a.contents[earlier.first+k] {
			a.reused[i], batches[key] = true, i
			return -1
		}
	}
	if s.count != earlier.count {
		batches[key] = i
		return -1
	}
	return twin
}

// follow links a try to the failed one that it repeats, or counts it as a new record.
func (a *clientAudit) follow(t try, equal *content, failed map[sequenceKey]try) {
	s := a.sends[t.send]
	if earlier, known := failed[a.sequenceOf(t)]; known && a.contents[earlier.number] == a.contents[t.number] {
		a.link(earlier, t, equal)
		return
	}
	for ; len(equal.failed) > 0; equal.failed = equal.failed[1:] {
		oldest := equal.failed[0]
		earlier := a.sends[oldest.send]
		// An idempotent producer that repeats its contents shows by the sequence number which are resends.
		if a.followed(oldest) || earlier.idempotent() && equal.records > 1 {
			continue
		}
		// A request that was still open on the same connection had not failed yet.
		if earlier.link == s.link && earlier.ended > s.began || oldest.send == t.send {
			break
		}
		a.link(oldest, t, equal)
		return
	}
	equal.records++
}
