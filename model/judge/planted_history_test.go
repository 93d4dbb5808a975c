package judge_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// ending is a copy of a real history that has only its closing look, with whole logs, so that a fault is in one place.
type ending struct {
	history.History
	random *rand.Rand
	// app has the links of the drilled program.
	app map[int32]bool
	// sole has the requests that succeeded, and that repeat none which had failed. Of a request that is sent again, any attempt may be the one that worked.
	sole map[int32]bool
}

func soleRequests(entries []history.Entry) map[int32]bool {
	results, sole := map[int32]scenario.Result{}, map[int32]bool{}
	for _, entry := range entries {
		if answer, is := entry.(*history.Answered); is {
			results[answer.Request] = answer.Result
		}
	}
	failed, endFailed := map[uint64]bool{}, false
	for _, entry := range entries {
		request := entry.When().Request
		worked := results[request] == scenario.ResultOK
		switch e := entry.(type) {
		case *history.Sent:
			sole[request] = worked
			for i := range e.Records.Len() {
				hash := e.Records.At(i).Hash
				sole[request], failed[hash] = sole[request] && !failed[hash], failed[hash] || !worked
			}
		case *history.Ending:
			sole[request], endFailed = worked && !endFailed, !worked
		}
	}
	return sole
}

func endingOf(original *trace.Trace, random *rand.Rand) *ending {
	e := &ending{History: history.History{Entries: slices.Clone(original.History.Entries)}, random: random, app: map[int32]bool{}}
	e.sole = soleRequests(e.Entries)
	for _, entry := range e.Entries {
		if opened, is := entry.(*history.Opened); is {
			e.app[opened.Link] = opened.Role == history.App
		}
	}
	e.Looks = []history.Look{wholeLook(original.History, original.Audit.Look)}
	return e
}

// pick returns one of the places that fit, or false.
func pick[T any](e *ending, all []T, fits func(T) bool) (place int, found bool) {
	var places []int
	for i, item := range all {
		if fits(item) {
			places = append(places, i)
		}
	}
	if places == nil {
		return 0, false
	}
	return places[e.random.IntN(len(places))], true
}

// inLog changes a batch of a kind in a user's topic .
func inLog(kinds []history.Kind, change func(log *history.Log, at int)) func(*ending) bool {
	return func(e *ending) bool {
		digests := e.Looks[0].Digests
		fits := ofKind(kinds...)
		leader, found := pick(e, digests, func(d history.Digest) bool {
			return !d.Follower && !strings.HasPrefix(d.Topic, "__") && slices.ContainsFunc(d.Batches, fits)
		})
		if !found {
			return false
		}
		at, _ := pick(e, digests[leader].Batches, fits)
		changeLog(&e.Looks[0], digests[leader].Partition, func(log *history.Log) { change(log, at) })
		return true
	}
}

// inEntry changes a copy of one of the program's entries.
func inEntry[E any, P interface {
	*E
	history.Entry
}](fits func(*ending, P) bool, change func(P)) func(*ending) bool {
	return func(e *ending) bool {
		at, found := pick(e, e.Entries, func(entry history.Entry) bool {
			typed, is := entry.(P)
			return is && e.app[entry.When().Link] && fits(e, typed)
		})
		if found {
			changed := P(new(*e.Entries[at].(P)))
			change(changed)
			e.Entries[at] = changed
		}
		return found
	}
}

var records, markers = []history.Kind{history.Plain, history.Transactional}, []history.Kind{history.CommitMarker, history.AbortMarker}

var historyFaults = map[string]func(*ending) bool{
	"a batch is gone":         inLog(records, loseBatch),
	"a batch is altered":      inLog(records, func(log *history.Log, at int) { log.Batches[at].Hash++ }),
	"a log is cut short":      inLog(records, func(log *history.Log, at int) { log.Batches, log.HW = log.Batches[:at], log.Batches[at].Offset }),
	"a batch is stored again": inLog([]history.Kind{history.Plain}, storeAgain),
	"two batches change places": inLog([]history.Kind{history.Plain}, func(log *history.Log, at int) {
		other := (at + len(log.Batches)/2) % len(log.Batches)
		log.Batches[at].Content, log.Batches[other].Content = log.Batches[other].Content, log.Batches[at].Content
	}),
	"a marker is turned round": inLog(markers, turnMarker),
	"a follower holds another batch": func(e *ending) bool {
		digests := e.Looks[0].Digests
		follower, found := pick(e, digests, func(d history.Digest) bool { return d.Follower && !d.Compacted && len(d.Batches) > 0 })
		if found {
			digests[follower].Batches[e.random.IntN(len(digests[follower].Batches))].Hash++
		}
		return found
	},
	"a group has lost its commit": func(e *ending) bool {
		group, found := pick(e, e.Looks[0].Groups, func(g history.Offsets) bool { return len(g.Committed) > 0 })
		if found {
			was := e.Looks[0].Groups[group].Committed[0]
			e.Looks[0].Groups[group].Committed = []history.Committed{{Partition: was.Partition, Offset: e.random.Int64N(was.Offset * 9 / 10)}}
		}
		return found
	},
	"a stored write was refused": inEntry(
		func(e *ending, a *history.Answered) bool { return e.sole[a.Request] && a.Offset > 0 },
		func(a *history.Answered) { a.Result = "NOT_ENOUGH_REPLICAS" }),
	"a commit was asked as an abort": inEntry(
		func(e *ending, end *history.Ending) bool { return e.sole[end.Request] && end.Commit },
		func(end *history.Ending) { end.Commit = false }),
	// Only a commit makes a skip of it. Without one, a consumer is owed no record.
	"a group's fetch leaves a record out": inEntry(
		func(e *ending, f *history.Fetched) bool { return len(e.Looks[0].Groups) > 0 && f.Pieces[0].Len() > 1 },
		leaveARecordOut),
	"a fetch brought records of another epoch": inEntry(func(*ending, *history.Fetched) bool { return true }, fetchAnotherEpoch),
}

// harm returns what a run has against Kafka and its clients.
func harm(t *testing.T, original *trace.Trace, e *ending) map[verdict.Anomaly]bool {
	planted := *original
	planted.History, planted.Audit, planted.Steps = e.History, new(*original.Audit), slices.Clone(original.Steps)
	planted.Audit.Look = 1
	for i, step := range planted.Steps {
		if step.Probe != nil {
			planted.Steps[i].Probe = new(*step.Probe)
			planted.Steps[i].Probe.Look = 0
		}
	}
	run, err := judge.Judge(&planted)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	found := map[verdict.Anomaly]bool{}
	for _, anomaly := range run.Anomalies {
		found[anomaly] = true
	}
	return found
}

// TestFaultsPlantedInTheHistoriesOfRealDrillsAreCaught plants each kind at seeded places.
// It is caught if the judge finds a violation that the real history lacks. Run it with -v for the figures.
func TestFaultsPlantedInTheHistoriesOfRealDrillsAreCaught(t *testing.T) {
	const placesEach = 16
	var planted, caught atomic.Int64
	t.Run("kinds", func(t *testing.T) {
		for kind, plant := range historyFaults {
			t.Run(kind, func(t *testing.T) {
				t.Parallel()
				tried, found := int64(0), int64(0)
				for name, run := range allDrills(t) {
					random := rand.New(rand.NewPCG(1, 2))
					known := harm(t, run.Trace, endingOf(run.Trace, random))
					for range placesEach {
						e := endingOf(run.Trace, random)
						if !plant(e) {
							break
						}
						got := harm(t, run.Trace, e)
						maps.DeleteFunc(got, func(a verdict.Anomaly, _ bool) bool { return known[a] })
						if tried++; len(got) > 0 {
							found++
						} else {
							t.Logf("missed %s in %s", kind, name)
						}
					}
				}
				t.Logf("caught %d of %d", found, tried)
				NewWithT(t).Expect(found).To(BeNumerically(">", 0))
				planted.Add(tried)
				caught.Add(found)
			})
		}
	})
	t.Logf("caught %d of %d", caught.Load(), planted.Load())
	NewWithT(t).Expect(100 * caught.Load()).To(BeNumerically(">=", 99*planted.Load()))
}
