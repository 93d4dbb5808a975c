package runbook

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"highwater/harness/runbook/internal/shell"
	"highwater/harness/runbook/internal/wiki"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// stopGrace is how long Kubernetes lets a pod shut down, unless it is told otherwise.
const stopGrace = 30 * time.Second

// A pagePlayer plays a block as an `external` step, which each verb of the block interrupts with steps of its own.
// The block runs on a goroutine of its own, and the cluster is touched by the player's alone.
type pagePlayer struct {
	*player
	session  *wiki.Session
	requests chan request
	current  atomic.Pointer[shell.Cluster]
	// blank has the nodes whose volumes have been deleted.
	blank  map[scenario.NodeID]bool
	played trace.Page
}

type request struct {
	change wiki.Change
	done   chan error
}

func (p *player) openPage(b *Runbook) (err error) {
	p.page = &pagePlayer{player: p, requests: make(chan request), blank: map[scenario.NodeID]bool{}}
	p.page.played.Unchecked = !slices.ContainsFunc(b.Blocks[1:], Block.hasCheck)
	p.page.leaveOut(b.unplayed)
	p.page.current.Store(new(p.view()))
	p.page.session, err = b.page.Open(p.page)
	return err
}

func (p *pagePlayer) leaveOut(commands []Command) {
	for _, c := range commands {
		reason := fmt.Sprintf("line %d, `%s`, was not rehearsed: %s", c.Line, text.Clip(c.Text, 60), c.Becomes)
		p.played.LeftOut = append(p.played.LeftOut, trace.Omission{Step: p.cluster.Played(), Reason: printable(reason)})
	}
}

// Cluster implements wiki.Stage.
func (p *pagePlayer) Cluster() shell.Cluster { return *p.current.Load() }

// Apply implements wiki.Stage.
func (p *pagePlayer) Apply(ctx context.Context, change wiki.Change) error {
	done := make(chan error, 1)
	select {
	case p.requests <- request{change, done}:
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
	for resume != nil {
		var asked *request
		judged, err := p.cluster.Outside(ctx, result.summary(), func(context.Context) error {
			p.current.Store(new(p.view()))
			resume()
			select {
			case r := <-p.requests:
				asked = &r
				return nil
			case <-ended:
				return broken
			}
		})
		if resume = nil; !p.note(judged, err, result) || asked == nil {
			break
		}
		verbs := p.apply(ctx, asked.change)
		result.To = max(result.To, verbs.To)
		switch verbs.Result {
		case Passed:
			resume = func() { asked.done <- nil }
		case Failed:
			asked.done <- wiki.Refusal(verbs.Reason)
			<-ended
		default:
			result.end(verbs.Result, result.Line, verbs.Reason)
		}
	}
	if abandon(); began {
		<-ended
	}
	p.conclude(ran, result)
}

func (p *pagePlayer) conclude(ran wiki.Result, result *BlockResult) {
	result.NotRehearsed = commandsOf(ran.LeftOut, p.secrets)
	result.Output, result.Exit = keep(p.secrets.Hide(ran.Output)), new(0)
	p.played.Ran += ran.Ran
	p.leaveOut(result.NotRehearsed)
	if ran.Failure != nil {
		*result.Exit = ran.Failure.Exit
		result.end(Failed, ran.Failure.Line, ran.Failure.Reason)
	} else if line, reason := firstMiss(result.output, ran.Output, p.secrets); reason != "" {
		result.end(Failed, line, reason)
	} else if result.Result == Passed {
		result.Checks = len(result.output)
	}
}

// apply plays the steps of a change. As for Docker and systemd, stopping a node that is down is no error.
func (p *pagePlayer) apply(ctx context.Context, change wiki.Change) BlockResult {
	result := BlockResult{Result: Passed}
	do := func(step scenario.Step) {
		if result.Result == Passed {
			p.step(ctx, step, &result)
		}
	}
	in := func(states ...verdict.Process) (nodes []scenario.NodeID) {
		for _, node := range p.seen.Nodes {
			if slices.Contains(change.Nodes, node.ID) && slices.Contains(states, node.Process) {
				nodes = append(nodes, node.ID)
			}
		}
		return nodes
	}
	signal := func(signal scenario.Signal, nodes []scenario.NodeID) {
		step := scenario.Step{Action: scenario.SignalNodes{Signal: signal, Nodes: scenario.Nodes(nodes...)}}
		if signal == scenario.Stop {
			step.Grace.Fixed = stopGrace
		}
		if nodes != nil {
			do(step)
		}
	}
	if change.Action != nil {
		do(scenario.Step{Action: change.Action})
	}
	for _, id := range change.Nodes {
		p.blank[id] = p.blank[id] || change.Blank
	}
	switch change.End {
	case scenario.Stop, scenario.Kill:
		signal(scenario.Kill, in(verdict.Paused))
		signal(change.End, in(verdict.Up, verdict.Starting, verdict.Stopping))
	case scenario.Pause:
		signal(change.End, in(verdict.Up, verdict.Starting))
	case scenario.Resume:
		signal(change.End, in(verdict.Paused))
	default:
	}
	if change.Start {
		for _, id := range in(verdict.Down) {
			if p.blank[id] {
				do(scenario.Step{Action: scenario.Replace{Nodes: scenario.Nodes(id)}})
				delete(p.blank, id)
			}
		}
		signal(scenario.Start, in(verdict.Down))
	}
	return result
}
