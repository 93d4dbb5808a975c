package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"highwater/model/trace"
	"highwater/model/trace/history"
)

// audit ends the loads and the apps, hangs up on outside clients, and takes the last look.
// It does not wait for timers: the last step has said whether to.
func (r *Runner) audit(ctx context.Context) (audit *trace.Audit, err error) {
	// What happened since the last step belongs to it: an election may explain what the audit found, and a crash why it failed.
	defer func() {
		last := &r.trace.Steps[len(r.trace.Steps)-1]
		last.Events = append(slices.Clip(last.Events), r.journal.Take()...)
	}()
	r.progress("auditing the records")
	for _, l := range r.loads {
		r.stopLoad(ctx, l.spec.Name)
	}
	r.stopFeeds()
	r.stopApps(ctx)
	r.Cluster.Relay.Dismiss()
	r.awaitSilence(ctx, func(history.Caller) bool { return true })
	audit = &trace.Audit{}
	if r.spans.Written() || r.scripts.consumed || r.Cluster.Tap.Used() {
		audit.Look, err = r.lookAtRest(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	audit.At, audit.Traps = r.journal.Now(), r.Traps()
	return audit, nil
}

// auditable reports whether a run that ends early has clients whose records can still be looked for.
func (r *Runner) auditable(ctx context.Context, kind trace.EndKind, cause error) bool {
	sound := kind == trace.Stopped || errors.As(cause, new(ImpossibleError)) || errors.As(cause, new(stuckError))
	return sound && ctx.Err() == nil && r.life.Err() == nil && len(r.trace.Steps) > 1 && r.Cluster.Tap.Used()
}

// lookAtRest takes a look once brokers have done what they do at once. It tries again if a log has gone meanwhile.
func (r *Runner) lookAtRest(ctx context.Context, compared bool) (number int, err error) {
	for began := r.journal.Now(); ; {
		at, err := r.settle(ctx, false)
		if err != nil {
			return 0, err
		}
		seen, err := r.look(ctx, at, compared)
		if err == nil {
			return r.keep(seen), nil
		}
		// A reassignment that ends meanwhile takes the old leader's log away.
		if r.tail.Sync(); r.view().Latest == at.view.Latest || r.journal.Now() > began+2*patience {
			return 0, fmt.Errorf("the audit cannot read a log: %w", err)
		}
	}
}
