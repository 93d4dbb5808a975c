package drill

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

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
	record  trace.Drill
}

func (s *stage) Done() bool                       { return s.played == len(s.scenario.Steps) }
func (s *stage) Played() int                      { return s.played }
func (s *stage) Activity(string) harness.Activity { return s.seen }
func (s *stage) MarkDrill(record trace.Drill)     { s.record = record }

func (s *stage) Clients(context.Context) ([]trace.Client, error) {
	s.figures.Name, s.figures.App, s.figures.Commits = "app", true, s.seen.Commits
	return []trace.Client{s.figures}, nil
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
	judged := verdict.Step{Number: s.played}
	switch action := steps[0].Action.(type) {
	case scenario.Wait:
		if s.seen.Armed = false; s.seen.Running {
			s.work(&s.seen)
		}
		return judged, nil
	case scenario.SignalApp:
		if s.seen.Running = action.Signal != scenario.Stop; s.crashed {
			s.crashed, judged.Checks = false, []verdict.Check{{Fails: true, Observed: "exited"}}
		}
	}
	s.seen.Armed, s.steps = steps[0].Is(scenario.Arms), append(s.steps, text)
	return judged, nil
}

// play returns why the drill shows nothing.
func (s *stage) play(t *testing.T, allow ...string) string {
	s.WithT = NewWithT(t)
	d, err := New(Spec{Command: []string{"./pay"}, Dir: "/srv", Topics: []string{orders.Topic}, Allow: allow})
	s.Expect(err).NotTo(HaveOccurred())
	s.scenario = *d.Scenario
	return d.Play(t.Context(), s, func(verdict.Step) {})
}

// rows returns each row's name, followed by why it showed nothing if that is so.
func (s *stage) rows() (rows []string) {
	for _, row := range s.record.Faults {
		rows = append(rows, strings.TrimSuffix(row.Name+": "+row.NotShown, ": "))
	}
	return rows
}

func produces(a *harness.Activity) {
	a.Writes, a.Acknowledged, a.Wrote = a.Writes+1, a.Acknowledged+1, orders
}

func consumes(a *harness.Activity) {
	a.Fetches, a.Fetched, a.Commits, a.Read, a.Group = a.Fetches+1, a.Fetched+1, a.Commits+1, orders, "billing"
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

func TestTheStepsFitWhatTheCommandDoes(t *testing.T) {
	const loseAck = "drop: {response: Produce, client: app}"
	writerEnd := []string{"app: {stop: app}", "expect: {client: app, acknowledged: {min: 1}, lost: 0, duplicated: 0}"}
	for name, c := range map[string]struct {
		work        func(*harness.Activity)
		first, last []string
	}{
		"a producer": {produces, []string{loseAck}, writerEnd},
		"a consumer in a group": {consumes, []string{
			`load: {name: feed, topic: "orders", rate: 50, idempotent: true}`,
			`{kill: leader, topic: "__consumer_offsets", partition: 0, as: coordinator_down}`, "start: coordinator_down",
			"app: {kill: app, at: OffsetCommit}", "app: {start: app}",
		}, []string{"load: {stop: feed}", "app: {stop: app}", "expect: {client: app, skipped: 0}"}},
		"a transactional producer": {transacts, []string{
			loseAck,
			`{kill: leader, topic: "__transaction_state", partition: 0, as: coordinator_down}`, "start: coordinator_down",
			"app: {kill: app, at: EndTxn}", "app: {start: app}",
			"hold: {request: EndTxn, client: app}", "app: {kill: app, at: EndTxn}", "release: all", "app: {start: app}",
		}, writerEnd},
	} {
		t.Run(name, func(t *testing.T) {
			s := &stage{work: c.work}
			silence := s.play(t)
			s.Expect(silence).To(BeEmpty())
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

func TestASilentCommandGetsNoFault(t *testing.T) {
	s := &stage{work: func(*harness.Activity) {}}
	silence := s.play(t)
	s.Expect(silence).To(ContainSubstring("neither wrote nor fetched"))
	s.Expect(s.steps).To(Equal([]string{"app: {stop: app}", "expect: {client: app, acknowledged: {min: 1}}"}))
	s.Expect(s.rows()).To(HaveEach(ContainSubstring("not played, as the command sent no records")))
}

func TestACommandThatStopsMakingProgressGetsNoFurtherFault(t *testing.T) {
	s := &stage{work: produces, before: func(s *stage, step string) error {
		if step == "start: killed" {
			s.work = func(*harness.Activity) {}
		}
		return nil
	}}
	s.play(t)
	s.Expect(s.rows()).To(Equal([]string{
		lostAck, "a clean restart of the leader",
		"a killed leader: the command wrote or read no record in the 30 s after the repair",
		"a paused leader: not played, as the command had stopped making progress",
		"an isolated leader: not played, as the command had stopped making progress",
	}))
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
	for failure, last := range map[error]string{harness.ErrRefused: "expect: {client: app", errors.New("Kafka is stuck"): "start: restarted"} {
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
		"expect: {violates: [" + string(scenario.AtomicTransaction) + "]}", "expect: {client: app, acknowledged: {min: 1}, lost: 0}",
	}))
}
