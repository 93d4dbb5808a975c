package wiki

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"highwater/model/scenario"
)

// maxPolls is how often a loop may ask a cluster that has settled before it is taken never to end.
// A loop over a command that is not rehearsed gets maxSpins turns, since its output never changes.
const (
	maxPolls = 20
	maxSpins = 3
)

// A poll is one command at one place, since the page last changed anything.
type poll struct {
	runs int
	// unfinished has the partitions whose catching up its last output showed.
	unfinished []scenario.Partition
}

func (s *Session) pollOf(f frame, words []string) (p *poll) {
	key := f.path + strings.Join(words, " ")
	s.locked(func() {
		if s.polls[key] == nil {
			s.polls[key] = &poll{}
		}
		p = s.polls[key]
		p.runs++
	})
	return p
}

// runKafka runs a Kafka command, and lets the cluster catch up as far as the page waits for that.
// It waits if it asks again after it was shown unfinished work, or if a person could stop at that output.
func (s *Session) runKafka(ctx context.Context, f frame, act Act, run program) error {
	polled := s.pollOf(f, run.words())
	var runs int
	var seen []scenario.Partition
	s.locked(func() { runs, seen = polled.runs, polled.unfinished })
	if f.loop != counted && runs > maxPolls && !run.use.Changes {
		reason := fmt.Sprintf("`%s` has run %d times on a cluster at rest, so its loop waits for something that does not happen", act.Text, maxPolls)
		return s.fail(&Failure{Line: f.line, Reason: reason, Exit: 1})
	}
	if f.loop != counted && len(seen) > 0 {
		if err := s.refused(act, s.stage.CatchUp(ctx, act, seen)); err != nil {
			return err
		}
	}
	var status error
	err := s.stage.Run(ctx, act, run.use, func(held []scenario.Partition) {
		preview := f.stops && run.use.Shows && len(held) > 0
		var output []byte
		output, status = s.start(ctx, f, run, preview)
		seen = slices.DeleteFunc(partitionsIn(run.toolName(), output), func(p scenario.Partition) bool { return !slices.Contains(held, p) })
		switch {
		case preview && len(seen) > 0:
			_, _ = fmt.Fprintf((*sink)(s), "%s[The same command, once that work is done:]\n", output)
		case preview:
			_, _ = s.output(ctx).Write(output) // A reader that has gone is no failure.
		}
	})
	if err != nil || !f.stops || !run.use.Shows || len(seen) == 0 {
		s.locked(func() { polled.unfinished = seen })
		return firstError(s.refused(act, err), status)
	}
	if err := s.refused(act, s.stage.CatchUp(ctx, act, seen)); err != nil {
		return err
	}
	_, status = s.start(ctx, f, run, false)
	return status
}

func firstError(a, b error) error {
	if a != nil {
		return a
	}
	return b
}

// skip takes the place of a command that is not rehearsed.
func (s *Session) skip(ctx context.Context, f frame, act Act, left leftOut) error {
	// A loop that asks some other program about replicas may be the page's way to wait, and so may a script of the site's.
	// Holding on would then blame the page for what the rehearsal has left out.
	waits := left.mayWait || f.loop == polling && f.aboutReplicas
	s.leaveOut(Command{Line: act.Line, Action: NotRehearsed, Text: act.Text, Becomes: left.reason, Kafka: left.kafka, MayChange: !left.reads || waits})
	polled := s.pollOf(f, []string{act.Text})
	s.locked(func() {
		s.spinning = s.spinning || f.loop == polling && polled.runs >= maxSpins
		if f.captured && !f.tested {
			s.missingOutput = act.Line
		}
	})
	if waits {
		return s.refused(act, s.stage.CatchUp(ctx, act, nil))
	}
	return s.apply(ctx, act, Change{})
}

// shortened is how long a page's sleep takes. Kafka's timers have fired by then, since the cluster settles after each change,
// and catching up takes no notice of sleeps. A program in the background may need real time.
func shortened(length time.Duration, busy bool) time.Duration {
	if busy {
		return min(length, untilInterrupted)
	}
	return min(length, max(length/20, 250*time.Millisecond), 5*time.Second)
}

func (s *Session) sleep(ctx context.Context, act Act, length time.Duration) error {
	if err := s.apply(ctx, act, Change{}); err != nil {
		return err
	}
	busy := false
	s.locked(func() { busy = s.running > 0 })
	select {
	case <-time.After(shortened(length, busy)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
