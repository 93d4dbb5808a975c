package runbook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"highwater/harness/runbook/internal/shell"
	"highwater/harness/runbook/internal/wiki"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// A pagePlayer plays a block as an `external` step, which each change that the block makes interrupts with steps of its own.
// The block runs on a goroutine of its own, and the cluster is touched by the player's alone.
type pagePlayer struct {
	*player
	session   *wiki.Session
	requests  chan request
	current   atomic.Pointer[shell.Cluster]
	played    trace.Page
	keepGoing bool
	// abandoned is set once a block has failed in a way for which the rehearsal itself may be to blame.
	abandoned bool
	// block is the one that is being played, and act the latest command that may have changed something.
	block *BlockResult
	act   wiki.Act

	catchUp
	comeback
	// retention has the time for which each topic kept its records as the page began.
	retention map[string]string
}

// A request is looked at during the block's step. If that gives some work, the step ends for it.
type request struct {
	look func() work
	done chan error
}

type work func(context.Context) error

// errCutShort is for work whose block has the reason.
var errCutShort = errors.New("the rehearsal cannot go on")

func (p *player) openPage(b *Runbook) (err error) {
	p.page = &pagePlayer{player: p, requests: make(chan request), keepGoing: b.KeepGoing, catchUp: newCatchUp(b.readerWaits), comeback: newComeback()}
	p.page.played = trace.Page{Unchecked: !slices.ContainsFunc(b.Blocks[1:], Block.hasCheck), Allow: b.allow, Flags: b.flags}
	p.page.leaveOut(b.unplayed)
	p.page.current.Store(new(p.view()))
	p.page.session, err = b.page.Open(p.page)
	return err
}

func (p *pagePlayer) leaveOut(commands []Command) {
	for _, c := range commands {
		reason := fmt.Sprintf("line %d, `%s`, was not rehearsed: %s", c.Line, text.Clip(c.Text, 60), c.Becomes)
		p.played.LeftOut = append(p.played.LeftOut, trace.Omission{Step: p.cluster.Played(), Reason: printable(reason), MayChange: c.MayChange})
	}
}

// Cluster implements wiki.Stage.
func (p *pagePlayer) Cluster() shell.Cluster { return *p.current.Load() }

// ask is for the block's goroutines.
func (p *pagePlayer) ask(ctx context.Context, look func() work) error {
	done := make(chan error, 1)
	select {
	case p.requests <- request{look, done}:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *pagePlayer) play(ctx context.Context, result *BlockResult) {
	var ran wiki.Result
	var broken error
	blockCtx, abandon := context.WithCancel(ctx)
	defer abandon()
	ended, began := make(chan struct{}), false
	resume := func() {
		began = true
		go func() {
			defer close(ended)
			ran, broken = p.session.Run(blockCtx, result.listed, result.timeout)
		}()
	}
	p.begin(result)
	for result.Result == Passed {
		var asked request
		var next work
		judged, err := p.cluster.Outside(ctx, result.summary(), func(context.Context) error {
			p.current.Store(new(p.view()))
			for resume(); ; asked.done <- nil {
				select {
				case asked = <-p.requests:
				case <-ended:
					return broken
				}
				if next = asked.look(); next != nil {
					return nil
				}
			}
		})
		if p.attribute(judged.Number); !p.note(judged, err, result) || next == nil {
			break
		}
		err = next(ctx)
		resume = func() { asked.done <- err }
	}
	if abandon(); began {
		<-ended
	}
	if result.Result == Passed {
		p.endWith(p.boot(ctx), result)
	}
	p.conclude(ran, result)
}

func (p *pagePlayer) begin(result *BlockResult) {
	if p.block = result; p.act.Line == 0 {
		p.act, p.retention = wiki.Act{Line: result.Line, Text: result.summary()}, retentionOf(p.cluster.Facts())
	}
	p.hold()
	p.noteBehind(origin{})
}

// attribute records that a step is the page's doing.
func (p *pagePlayer) attribute(step int) {
	if step > 0 {
		p.played.Acts = append(p.played.Acts, trace.Act{Step: step, Line: p.act.Line, Command: printable(text.Clip(p.secrets.Hide(p.act.Text), 300))})
	}
}

// do plays steps for the page, until one does not pass.
func (p *pagePlayer) do(ctx context.Context, steps ...scenario.Step) error {
	for _, step := range steps {
		result, before := BlockResult{Result: Passed}, p.cluster.Played()
		if p.step(ctx, step, &result); p.cluster.Played() > before {
			p.attribute(p.cluster.Played())
		}
		switch p.block.To = max(p.block.To, result.To); result.Result {
		case Passed:
		case Failed:
			return wiki.Refusal(result.Reason)
		default:
			p.block.end(result.Result, p.act.Line, result.Reason)
			return errCutShort
		}
	}
	return nil
}

// endWith takes the error of work that no command of the block waits for.
func (p *pagePlayer) endWith(err error, result *BlockResult) {
	if err != nil {
		result.end(Failed, p.act.Line, err.Error())
	}
}

func (p *pagePlayer) conclude(ran wiki.Result, result *BlockResult) {
	result.NotRehearsed = commandsOf(ran.LeftOut, p.secrets)
	result.Output, result.Exit = keep(p.secrets.Hide(ran.Output)), new(0)
	p.played.Ran += ran.Ran
	p.leaveOut(result.NotRehearsed)
	if ran.Failure != nil && ran.Failure.Exit != 0 && ran.MissingOutput > 0 {
		*result.Exit, p.abandoned = ran.Failure.Exit, true
		p.doubt(fmt.Sprintf("the rehearsal ended at line %d, where %s. That may be because line %d was not rehearsed, and so printed nothing: map it under `commands`",
			ran.Failure.Line, p.secrets.Hide(ran.Failure.Reason), ran.MissingOutput))
	} else if ran.Failure != nil {
		*result.Exit = ran.Failure.Exit
		result.end(Failed, ran.Failure.Line, ran.Failure.Reason)
	} else if line, reason := firstMiss(result.output, ran.Output, p.secrets); reason != "" {
		result.end(Failed, line, reason)
	} else if result.Result == Passed {
		result.Checks = len(result.output)
	}
}

// doubt records why a pass would not cover the block.
func (p *pagePlayer) doubt(reason string) {
	p.played.Doubts = append(p.played.Doubts, trace.Omission{Step: p.cluster.Played(), Reason: printable(reason), MayChange: true})
	p.block.Doubts = append(p.block.Doubts, reason)
}
