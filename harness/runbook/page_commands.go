package runbook

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"highwater/harness/runbook/internal/wiki"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Run implements wiki.Stage. A command that may change something ends its step, so that each change has one line to answer for it.
func (p *pagePlayer) Run(ctx context.Context, act wiki.Act, use wiki.Use, command func(held []scenario.Partition)) error {
	if err := p.ask(ctx, func() work { return p.prepare(act, use) }); err != nil {
		return err
	}
	var held []scenario.Partition
	wake := make(chan func(), 1)
	err := p.ask(ctx, func() work {
		if held = p.held(); use.Changes {
			p.act = act
		}
		if use.Shows {
			p.unawaited = nil
		}
		if use.Drains {
			wake <- p.cluster.RestLoads()
		}
		return nil
	})
	if err == nil {
		command(held)
	}
	if len(wake) > 0 {
		(<-wake)()
	}
	if err != nil || !use.Changes {
		return err
	}
	return p.ask(ctx, func() work {
		return func(ctx context.Context) error {
			p.noteBehind(origin{act.Line, p.block.Line})
			return p.awaitRetention(ctx)
		}
	})
}

// prepare returns what must happen before a Kafka command, or nil.
func (p *pagePlayer) prepare(act wiki.Act, use wiki.Use) work {
	facts := p.cluster.Facts()
	// Kafka itself refuses these for as long as the work lasts, so a reader cannot but wait between two blocks.
	refused := slices.DeleteFunc(p.fromEarlierBlocks(), func(partition scenario.Partition) bool {
		state := facts.Partitions[partition]
		return (use.Needs != wiki.NeedsMoves || len(state.Adding) == 0) && (use.Needs != wiki.NeedsPreferred || slices.Contains(state.ISR, state.Replicas[0]))
	})
	if len(p.booting) == 0 && len(refused) == 0 && use.Needs != wiki.NeedsAll {
		return nil
	}
	return func(ctx context.Context) error {
		if err := p.boot(ctx); err != nil {
			return err
		}
		if use.Needs == wiki.NeedsAll {
			return p.beforeFault(ctx, act, nil)
		}
		return p.finish(ctx, refused, "Kafka refuses the next command until this work is done.")
	}
}

func retentionOf(facts *trace.Cluster) map[string]string {
	times := map[string]string{}
	for topic, config := range facts.Topics {
		times[topic] = config["retention.ms"]
	}
	return times
}

// briefRetention is the longest that is meant to purge a topic.
const briefRetention = 10 * time.Second

// awaitRetention lets a purge by a brief retention take effect, which a shortened sleep would not. The loads rest
// meanwhile, since Kafka deletes a segment only once its newest record has expired.
func (p *pagePlayer) awaitRetention(ctx context.Context) error {
	now := retentionOf(p.cluster.Facts())
	for _, topic := range slices.Sorted(maps.Keys(now)) {
		ms, err := strconv.ParseUint(now[topic], 10, 32)
		if kept := time.Duration(ms) * time.Millisecond; err == nil && kept <= briefRetention && now[topic] != p.retention[topic] {
			p.retention[topic] = now[topic]
			defer p.cluster.RestLoads()()
			wait := scenario.Step{Action: scenario.Wait{For: scenario.Duration{Fixed: kept + time.Second}}, Note: "The topic's records expire."}
			return p.do(ctx, wait, scenario.Step{Action: scenario.Wait{Settled: true}})
		}
	}
	return nil
}
