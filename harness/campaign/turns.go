package campaign

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"sync/atomic"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/schedule"
	"highwater/model/verdict"
)

// turn is one schedule of a campaign.
type turn struct {
	number   int
	schedule *scenario.Scenario
	// allowed is the steps that it may play, and played those that it has.
	allowed, played int
	run             *verdict.Run
	err             error
}

// turns hands out the schedules in their order, and takes them back in any.
type turns struct {
	*campaign
	room       *harness.Room
	generators []*schedule.Generator
	// next is the turn that waits for room, or nil. Begun counts those before it, and going those of them that have not ended.
	next         *turn
	begun, going int
	ended        chan *turn
	// granted counts the steps that have been played or are allowed to a turn that is going.
	granted, played int
	failedStarts    int
	// last is the number of the last turn that may go on. Earlier ones are played out, so that a seed gives the same first finding however runs overlap.
	last atomic.Int64
	// found is the earliest turn with a finding that is to be shrunk, or nil.
	found *turn
}

// recoverBug keeps the summary if the model crashes, for which random schedules are the likeliest input.
func recoverBug(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%w: %v\n%s", harness.ErrBug, p, debug.Stack())
	}
}

func (c *campaign) playAll(ctx context.Context) (err error) {
	defer recoverBug(&err)
	t := &turns{campaign: c, room: c.engine.NewRoom(c.Parallel), ended: make(chan *turn)}
	t.last.Store(math.MaxInt64)
	for _, model := range c.Models {
		t.generators = append(t.generators, schedule.NewGenerator(c.Seed, model))
	}
	err = t.fill(ctx)
	for t.going > 0 {
		err = errors.Join(err, t.take(<-t.ended))
		if err == nil {
			err = t.fill(ctx)
		}
		if err != nil || t.failedStarts >= maxFailedStarts {
			t.last.Store(-1)
		}
	}
	if err != nil || t.found == nil {
		return err
	}
	return c.shrink(ctx, t.found.run, t.model(t.found))
}

func (t *turns) model(of *turn) schedule.Model { return t.Models[of.number%len(t.Models)] }

func (t *turns) outOfTime() bool { return t.For > 0 && time.Since(t.began) >= t.For }

// more reports whether another schedule is to begin. No campaign ends before its first.
func (t *turns) more(ctx context.Context) bool {
	spent := t.begun > 0 && t.outOfTime() || t.Steps > 0 && t.granted >= t.Steps
	return !spent && ctx.Err() == nil && int64(t.begun) <= t.last.Load() && t.failedStarts < maxFailedStarts
}

// fill begins as many schedules as there is room for.
func (t *turns) fill(ctx context.Context) (err error) {
	defer recoverBug(&err)
	for t.more(ctx) {
		if t.next == nil {
			s, err := t.generators[t.begun%len(t.generators)].Next()
			if err != nil {
				return fmt.Errorf("%w: a schedule could not be made: %s", harness.ErrBug, err.Error())
			}
			t.next = &turn{number: t.begun, schedule: s, allowed: len(s.Steps)}
		}
		next, seat := t.next, t.room.TryEnter(t.next.schedule)
		if seat == nil {
			return nil
		}
		if t.Steps > 0 {
			next.allowed = min(next.allowed, t.Steps-t.granted)
		}
		t.next = nil
		t.begun++
		t.going++
		t.granted += next.allowed
		go func() {
			t.playTurn(ctx, next, seat)
			seat.Leave()
			t.ended <- next
		}()
	}
	return nil
}

func (t *turns) playTurn(ctx context.Context, own *turn, seat *harness.Seat) {
	defer recoverBug(&own.err)
	job := t.job(own.schedule, t.model(own))
	job.Seat = seat
	own.run, own.err = t.play(ctx, own.schedule, job, func(step verdict.Step, diverged bool) bool {
		own.played++
		// Steps after a divergence are judged once the model has been put right, so a campaign that collects plays them.
		sound := step.Agreement == verdict.Agrees || diverged && t.ShrinkFor == 0
		return sound && own.played < own.allowed && !t.outOfTime() && int64(own.number) <= t.last.Load()
	})
}

// take counts a turn that has ended, and saves its finding.
func (t *turns) take(ended *turn) error {
	t.going--
	t.granted -= ended.allowed - ended.played
	t.played += ended.played
	t.failedStarts++
	if ended.played > 0 {
		t.failedStarts = 0
	}
	run := ended.run
	if run == nil {
		return ended.err
	}
	t.summary.add(ended.number%len(t.Models), run, t.tracePath(run))
	t.Say("%-12s %s: %d steps in %s (%d in all)", standing(run), run.ID, ended.played, run.Duration.Round(time.Second), t.played)
	if run.Outcome != verdict.Passed || run.Incomplete() {
		t.Say("  %s", run.Summary)
	}
	if run.Outcome != verdict.Diverged && run.Outcome != verdict.Failed {
		return ended.err
	}
	err := errors.Join(ended.err, t.record(run, t.model(ended)))
	if t.ShrinkFor > 0 && (t.found == nil || ended.number < t.found.number) {
		t.found = ended
		t.last.Store(min(t.last.Load(), int64(ended.number)))
	}
	return err
}
