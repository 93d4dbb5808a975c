package drill

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

var orders = scenario.Partition{Topic: "orders"}

// stage stands for a cluster with one command. It refuses a step that the scenario format would, and lets the command work during each wait.
type stage struct {
	*WithT
	scenario scenario.Scenario
	played   int
	// steps are the chosen ones but the waits.
	steps []string
	seen  harness.Activity
	work  func(*harness.Activity)
	// before may change the stage before a step, or fail it.
	before  func(s *stage, step string) error
	figures trace.Client
	crashed bool
	// spec has the flags besides the command, and inputs is what the calm start shows.
	spec   Spec
	inputs verdict.Inputs
	record trace.Drill
}

func (s *stage) Done() bool                       { return s.played == len(s.scenario.Steps) }
func (s *stage) Played() int                      { return s.played }
func (s *stage) Activity(string) harness.Activity { return s.seen }
func (s *stage) MarkDrill(record trace.Drill)     { s.record = record }

func (s *stage) Clients(context.Context) ([]trace.Client, error) {
	s.figures.Name, s.figures.App, s.figures.Commits = "app", true, s.seen.Commits
	s.figures.Acknowledged = s.seen.Acknowledged
	return []trace.Client{s.figures}, nil
}

func (s *stage) Inputs(context.Context) (*verdict.Inputs, error) { return &s.inputs, nil }

func (s *stage) Glance(context.Context) *verdict.Picture {
	state := trace.PartitionState{Replicas: []scenario.NodeID{1, 2, 3}}
	return &verdict.Picture{
		Nodes:      []verdict.NodePicture{{Node: trace.Node{ID: 1, Broker: true}, Process: verdict.Up}},
		Partitions: []verdict.PartitionPicture{{Partition: orders, PartitionState: state, MinISR: 2}},
	}
}

func (s *stage) Next(context.Context) (verdict.Step, error) {
	s.played++
	s.seen.Running = true
	return verdict.Step{Number: s.played}, nil
}

func (s *stage) Improvise(_ context.Context, text string) (verdict.Step, error) {
	steps, err := s.scenario.ParseSteps("step", 1, []byte(text))
	s.Expect(steps, err).To(HaveLen(1), text)
	if s.before != nil {
		if err := s.before(s, text); err != nil {
			return verdict.Step{}, err
		}
	}
	s.scenario.Steps, s.played = append(s.scenario.Steps, steps[0]), s.played+1
	judged := verdict.Step{Number: s.played, Observed: &verdict.Picture{Results: []scenario.Result{scenario.ResultOK}}}
	switch action := steps[0].Action.(type) {
	case scenario.Wait, scenario.AwaitWork:
		done := s.seen.Acknowledged + s.seen.Fetched
		if s.seen.Running {
			s.work(&s.seen)
		}
		if !s.seen.Running {
			judged.Observed.Results[0] = scenario.ResultExited
		} else if done == s.seen.Acknowledged+s.seen.Fetched {
			judged.Observed.Results[0] = scenario.ResultStalled
		}
		s.seen.Armed = false
		return judged, nil
	case scenario.SignalApp:
		if action.Signal != scenario.Evict {
			s.seen.Running = action.Signal != scenario.Stop && action.Signal != scenario.Kill
		}
		if s.crashed {
			s.crashed, judged.Observed.Results[0] = false, scenario.ResultExited
		}
		s.seen.Armed, s.steps = false, append(s.steps, text)
		return judged, nil
	}
	s.seen.Armed, s.steps = steps[0].Is(scenario.Arms), append(s.steps, text)
	return judged, nil
}

// play returns why the drill shows nothing.
func (s *stage) play(t *testing.T, allow ...string) string {
	s.WithT = NewWithT(t)
	spec := s.spec
	spec.Command, spec.Dir, spec.Topics, spec.Allow = []string{"./pay"}, "/", append(spec.Topics, orders.Topic), allow
	spec.Outage, spec.Recover = DefaultOutage, scenario.DefaultRecovery
	d, err := New(spec)
	s.Expect(err).NotTo(HaveOccurred())
	s.scenario = *d.Scenario
	return d.Play(t.Context(), s, Progress{func(verdict.Step) {}, func(string) {}})
}

// rows returns each row's name, followed by why it showed nothing if that is so.
func (s *stage) rows() (rows []string) {
	for _, row := range s.record.Faults {
		rows = append(rows, strings.TrimSuffix(row.Name+": "+row.NotShown, ": "))
	}
	return rows
}

func produces(a *harness.Activity) {
	a.Writes, a.Acknowledged, a.Wrote = a.Writes+1, a.Acknowledged+1, []scenario.Partition{orders}
}

func consumes(a *harness.Activity) {
	a.Fetches, a.Fetched, a.Commits, a.Read, a.Group = a.Fetches+1, a.Fetched+1, a.Commits+1, []scenario.Partition{orders}, "billing"
	a.Requests = map[scenario.API]int64{"JoinGroup": a.Fetches, "Fetch": a.Fetches}
}

func transacts(a *harness.Activity) {
	produces(a)
	a.TransactionalID, a.Ended = "pay", a.Ended+1
}

var leaderSteps = []string{
	`{stop: leader, topic: "orders", partition: 0, as: restarted}`, "start: restarted",
	`{kill: leader, topic: "orders", partition: 0, as: killed}`, "start: killed",
	`{pause: leader, topic: "orders", partition: 0, as: paused}`, "resume: paused",
	`{isolate: leader, topic: "orders", partition: 0}`, "heal: all",
}

const (
	stop, start, evict = "app: {stop: app}", "app: {start: app}", "app: {evict: app}"
	loseAck            = "drop: {response: Produce, client: app}"
)

func TestTheStepsFitWhatTheCommandDoes(t *testing.T) {
	writerEnd := []string{stop, "expect: [{client: app, acknowledged: {min: 1}, lost: 0, duplicated: 0, abandoned: 0}]"}
	groupStart := []string{`{kill: leader, topic: "__consumer_offsets", partition: 0, as: coordinator_down}`, "start: coordinator_down"}
	for name, c := range map[string]struct {
		work        func(*harness.Activity)
		spec        Spec
		first, last []string
	}{
		"a producer": {produces, Spec{}, []string{loseAck}, append([]string{
			`alter: {topic: "orders", config: {min.insync.replicas: 3}}`,
			`{cut: {from: follower, to: leader, traffic: replication}, topic: "orders", partition: 0}`, "heal: all",
			`alter: {topic: "orders", config: {min.insync.replicas: 2}}`, "kill: [1]", "start: [1]",
		}, writerEnd...)},
		"a consumer with results": {consumes, Spec{Inputs: Inputs{Results: "cat out"}},
			append([]string{"{feed: {topic: orders}}", `{drain: {results: cat out, dir: "/"}}`}, groupStart...), []string{
				"kill: [1]", "start: [1]",
				"app: {kill: app, at: OffsetCommit}", evict, start, "app: {kill: app, after: OffsetCommit}", evict, start,
				"app: {kill: app}", evict, start, stop, evict, start,
				"feed: stop", `{drain: {results: cat out, dir: "/"}}`, stop, "expect: [{fed: {min: 1}, missing: 0, repeated: 0}, {client: app, skipped: 0}]",
			}},
		"a consumer, on the wire only": {consumes, Spec{WireOnly: true}, append([]string{"{feed: {topic: orders}}"}, groupStart...), []string{
			"app: {kill: app, at: OffsetCommit}", evict, start, "feed: stop", stop, "expect: [{client: app, skipped: 0}]",
		}},
		"a transactional producer, on the wire only": {transacts, Spec{WireOnly: true}, []string{
			loseAck, `{kill: leader, topic: "__transaction_state", partition: 0, as: coordinator_down}`, "start: coordinator_down",
		}, append([]string{
			"app: {kill: app, at: EndTxn}", start, "hold: {request: EndTxn, client: app}", "app: {kill: app, at: EndTxn}", "release: all", start,
		}, writerEnd...)},
	} {
		t.Run(name, func(t *testing.T) {
			s := &stage{work: c.work, spec: c.spec}
			silence := s.play(t)
			s.Expect(silence + s.record.Unchecked).To(BeEmpty())
			s.Expect(s.steps).To(Equal(slices.Concat(c.first, leaderSteps, c.last)))
			last := 0
			for _, row := range s.record.Faults {
				s.Expect(row).To(And(HaveField("NotShown", ""), HaveField("First", BeNumerically(">", last))))
				last = row.Last
			}
		})
	}
}

func TestAProducerThatAsksForNoAcknowledgementLosesARequest(t *testing.T) {
	s := &stage{work: produces}
	s.figures.Acks = "0"
	s.play(t)
	s.Expect(s.steps[0]).To(Equal("drop: {request: Produce, client: app}"))
}

func TestADrivenWriterIsCrashedOnEitherSideOfAWrite(t *testing.T) {
	s := &stage{work: produces, spec: Spec{Inputs: Inputs{Drive: "./order"}}}
	s.play(t)
	s.Expect(s.steps).To(ContainElements("app: {kill: app, after: Produce}", "app: {kill: app, holding: 2s}"))
}

func TestWritesAreHeldPastTheNextCommitOrTheRowShowsNothing(t *testing.T) {
	for gap, want := range map[time.Duration]struct{ hold, row string }{
		5 * time.Second: {"8s", "held$"},
		0:               {"2s", "held: the command is in group billing but has committed nothing"},
		time.Minute:     {"40s", "held: the command may go 1m0s without a commit"},
	} {
		s := &stage{spec: Spec{Inputs: Inputs{Drive: "./order"}}, work: func(a *harness.Activity) {
			produces(a)
			consumes(a)
			if a.CommitGap = gap; gap == 0 {
				a.Commits = 0
			}
		}}
		s.play(t)
		s.Expect(s.steps).To(ContainElement("app: {kill: app, holding: " + want.hold + "}"))
		s.Expect(s.rows()).To(ContainElement(MatchRegexp(want.row)))
	}
}

func TestADrillThatEndsBeforeItsCountHasCheckedNoWork(t *testing.T) {
	s := &stage{work: produces, spec: Spec{Inputs: Inputs{Drive: "./order"}}, before: func(_ *stage, text string) error {
		if text == "heal: all" {
			return errors.New("the cluster is stuck")
		}
		return nil
	}}
	s.play(t)
	s.Expect(s.record.Unchecked).To(ContainSubstring("ended before it could count the inputs"))
}

func TestASilentCommandGetsNoFault(t *testing.T) {
	s := &stage{work: func(*harness.Activity) {}}
	silence := s.play(t)
	s.Expect(silence).To(ContainSubstring("neither wrote nor fetched"))
	s.Expect(s.steps).To(Equal([]string{"app: {stop: app}", "expect: [{client: app, acknowledged: {min: 1}}]"}))
	s.Expect(s.rows()).To(HaveEach(ContainSubstring("not played, as the command sent no records")))
}

func TestACommandThatStallsIsRestartedOnce(t *testing.T) {
	for helps, last := range map[bool]string{true: "every broker down",
		false: "every broker down: not played, as the command had stalled, and a restart did not help"} {
		s := &stage{work: produces, before: func(s *stage, step string) error {
			if step == "start: killed" {
				s.work = func(*harness.Activity) {}
			} else if step == start && helps {
				s.work = produces
			}
			return nil
		}}
		s.play(t)
		s.Expect(s.rows()).To(HaveExactElements(lostAck, HavePrefix("a clean"), "a killed leader", HavePrefix("a paused"),
			HavePrefix("an isolated"), HavePrefix("an output"), last))
	}
}

func TestWorkThatCannotBeCheckedIsSaidToBe(t *testing.T) {
	elsewhere := func(a *harness.Activity) { consumes(a); a.Read = []scenario.Partition{{Topic: "unnamed"}} }
	for why, s := range map[string]*stage{
		"give it its own kind with --feed":       {work: consumes, inputs: verdict.Inputs{Unchecked: "no id came out"}},
		"reads unnamed, which is not fed":        {work: elsewhere},
		"reads orders, which is not fed":         {work: consumes, spec: Spec{Inputs: Inputs{Feeds: []string{"None"}}}},
		"never read typo":                        {work: consumes, spec: Spec{Inputs: Inputs{Feeds: []string{"typo"}}}},
		"never read or wrote spare":              {work: produces, spec: Spec{Topics: []string{"spare"}}},
		"nothing gives the command inputs":       {work: produces, spec: Spec{Inputs: Inputs{Results: "true"}}},
		"the command neither writes nor commits": {work: func(a *harness.Activity) { consumes(a); a.Commits = 0 }, spec: Spec{WireOnly: true}},
	} {
		s.play(t)
		s.Expect(s.record.Unchecked).To(ContainSubstring(why))
		s.Expect(s.steps).NotTo(ContainElement(ContainSubstring("unnamed")), "only a topic that the user has named is fed")
	}
}

func TestInstancesAndThoroughAddTheirFaults(t *testing.T) {
	s := &stage{work: consumes, spec: Spec{Instances: 2, Thorough: true}}
	s.play(t)
	s.Expect(s.record.Others).To(Equal([]string{"app-2", "app-3"}))
	s.Expect(s.rows()).To(ContainElements("a killed instance", "a frozen instance", "an added instance", "a lost Fetch response", "a crash after JoinGroup"))
	s.Expect(s.steps).To(ContainElements("app: {start: app, after: JoinGroup}", "app: {kill: app, at: Fetch}"))
}

func TestOnlyACommandThatHasFailedIsStartedAgain(t *testing.T) {
	for crashed, lastRow := range map[bool]string{
		true:  "an isolated leader",
		false: "an isolated leader: not played, as the command had ended: have it run until it is stopped",
	} {
		s := &stage{work: produces, before: func(s *stage, step string) error {
			if step == "start: killed" {
				s.seen.Running, s.crashed = false, crashed
			}
			return nil
		}}
		s.play(t)
		s.Expect(slices.Contains(s.steps, "app: {start: app}")).To(Equal(crashed))
		s.Expect(s.rows()[4]).To(Equal(lastRow))
	}
}

func TestARefusedStepStillLeavesTheCommandToBeChecked(t *testing.T) {
	for failure, last := range map[error]string{harness.ErrRefused: "expect: [{client: app", errors.New("Kafka is stuck"): "start: restarted"} {
		s := &stage{work: produces, before: func(_ *stage, step string) error {
			if strings.HasSuffix(step, "as: killed}") {
				return failure
			}
			return nil
		}}
		s.play(t)
		s.Expect(s.steps[len(s.steps)-1]).To(HavePrefix(last))
		s.Expect(s.rows()[2:]).To(HaveEach(ContainSubstring("a step could not be played: " + failure.Error())))
	}
}

func TestWhatIsAllowedIsNotDemanded(t *testing.T) {
	s := &stage{work: transacts}
	s.figures.Flaws = []trace.Run{{Kind: trace.TornRun}, {Kind: trace.RolledBackRun}}
	s.play(t, "duplicates", "torn")
	s.Expect(s.steps[len(s.steps)-2:]).To(Equal([]string{
		"expect: {violates: [" + string(scenario.AtomicTransaction) + "]}", "expect: [{client: app, acknowledged: {min: 1}, lost: 0, abandoned: 0}]",
	}))
}
