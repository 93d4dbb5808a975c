package runbook

import (
	"context"
	"fmt"
	"slices"

	"highwater/harness/runbook/internal/wiki"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// catchUp is the work that lasts until the page has waited for it. While a page plays, no replica outside the ISR may fetch.
type catchUp struct {
	readerWaits bool
	// behind has what began the catching up of each replica that is held.
	behind map[replica]origin
	// unawaited is work that was let finish for the setup's sake, and that the page has not looked at since.
	unawaited *origin
}

type replica struct {
	partition scenario.Partition
	node      scenario.NodeID
}

// An origin is a line of the page, and that of its block. It is zero for the setup.
type origin struct{ line, block int }

func (o origin) String() string {
	if o.line == 0 {
		return "the setup"
	}
	return fmt.Sprint("line ", o.line)
}

func newCatchUp(readerWaits bool) catchUp {
	return catchUp{readerWaits: readerWaits, behind: map[replica]origin{}}
}

func (p *pagePlayer) hold() {
	if hold := p.cluster.Facts().Hold; !hold.On || hold.Except != nil {
		p.cluster.Hold(trace.Hold{On: true})
	}
}

// noteBehind puts the replicas that have fallen behind since the last call down to a line.
func (p *pagePlayer) noteBehind(by origin) {
	facts, now := p.cluster.Facts(), map[replica]origin{}
	for _, partition := range facts.All() {
		for _, node := range facts.Behind(partition) {
			r := replica{partition, node}
			now[r] = by
			if earlier, known := p.behind[r]; known {
				now[r] = earlier
			}
		}
	}
	p.behind = now
}

// held returns the partitions that have a replica which is behind.
func (p *pagePlayer) held() []scenario.Partition {
	facts := p.cluster.Facts()
	return slices.DeleteFunc(facts.All(), func(partition scenario.Partition) bool { return facts.Behind(partition) == nil })
}

// fromEarlierBlocks returns those whose catching up the present block has not begun.
func (p *pagePlayer) fromEarlierBlocks() []scenario.Partition {
	fresh := map[scenario.Partition]bool{}
	for r, by := range p.behind {
		fresh[r.partition] = fresh[r.partition] || by.block == p.block.Line
	}
	return slices.DeleteFunc(p.held(), func(partition scenario.Partition) bool { return fresh[partition] })
}

// finish lets some partitions catch up, and then holds on.
func (p *pagePlayer) finish(ctx context.Context, partitions []scenario.Partition, why string) error {
	if len(partitions) == 0 {
		return nil
	}
	p.cluster.Hold(trace.Hold{On: true, Except: partitions})
	err := p.do(ctx, scenario.Step{Action: scenario.Wait{Settled: true}, Note: why})
	p.hold()
	p.noteBehind(origin{p.act.Line, p.block.Line})
	return err
}

// CatchUp implements wiki.Stage.
func (p *pagePlayer) CatchUp(ctx context.Context, act wiki.Act, partitions []scenario.Partition) error {
	return p.ask(ctx, func() work {
		awaited := func() []scenario.Partition {
			return slices.DeleteFunc(p.held(), func(held scenario.Partition) bool { return partitions != nil && !slices.Contains(partitions, held) })
		}
		if len(awaited()) == 0 && len(p.booting) == 0 {
			return nil
		}
		return func(ctx context.Context) error {
			if err := p.boot(ctx); err != nil {
				return err
			}
			if err := p.finish(ctx, awaited(), fmt.Sprintf("The page waits at line %d.", act.Line)); err != nil || len(awaited()) == 0 {
				return err
			}
			return wiki.Refusal(fmt.Sprintf("the page would wait for ever, since %s cannot catch up: is a throttle too low?", text.List(awaited(), 5)))
		}
	})
}

// beforeFault lets the work of earlier blocks finish, since the reader may have waited between them. Whether they do is then in doubt.
// It does not matter whether the nodes that the fault ends have caught up themselves.
func (p *pagePlayer) beforeFault(ctx context.Context, act wiki.Act, ending []scenario.NodeID) error {
	since, earlier := p.unawaited, p.fromEarlierBlocks()
	var partitions []scenario.Partition
	for r, by := range p.behind {
		if slices.Contains(earlier, r.partition) && !slices.Contains(ending, r.node) {
			if partitions = append(partitions, r.partition); since == nil || by.line > since.line {
				since = &by
			}
		}
	}
	if p.unawaited = nil; since != nil && !p.readerWaits {
		p.doubt(fmt.Sprintf("no command between %s and line %d waits for the cluster to catch up: add one, or --reader-waits if the reader does", since, act.Line))
	}
	slices.SortFunc(partitions, trace.ComparePartitions)
	return p.finish(ctx, slices.Compact(partitions), fmt.Sprintf("The reader is taken to wait before line %d.", act.Line))
}

// pause lets all the work finish and holds nothing, for steps that are not the page's or at its end.
func (p *pagePlayer) pause(ctx context.Context, result *BlockResult) {
	if !p.cluster.Facts().Hold.On || p.block == nil {
		return
	}
	for _, by := range p.behind {
		if p.unawaited == nil || by.line > p.unawaited.line {
			p.unawaited = &by
		}
	}
	unfinished := len(p.held()) > 0
	p.block = result
	p.cluster.Hold(trace.Hold{})
	if clear(p.behind); unfinished {
		p.endWith(p.do(ctx, scenario.Step{Action: scenario.Wait{Settled: true}, Note: "What the page has begun is let finish."}), result)
	}
}
