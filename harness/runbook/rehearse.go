package runbook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/harness"
	"highwater/harness/runbook/internal/shell"
	"highwater/internal/secret"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Prepare gets every version of Kafka that a rehearsal needs, and its commands, since a download beside
// a running cluster would starve it. Rehearse does so too; this lets a caller find out first what is missing.
func (b *Runbook) Prepare(ctx context.Context, engine *harness.Engine, options harness.RunOptions) error {
	_, err := b.prepare(ctx, engine, options)
	return err
}

// prepare returns the folder of Kafka's commands for each version that a node may run.
func (b *Runbook) prepare(ctx context.Context, engine *harness.Engine, options harness.RunOptions) (map[scenario.Version]string, error) {
	if err := b.Check(options); err != nil {
		return nil, err
	}

	tools := map[scenario.Version]string{}
	for _, wanted := range b.kafkaVersions(options) {
		version, err := engine.Prepare(ctx, wanted)
		if err != nil {
			return nil, err
		}
		if tools[version], err = engine.Tools(ctx, version); err != nil {
			return nil, err
		}
	}
	return tools, nil
}

// Rehearse plays the blocks on a new cluster until one fails, or with KeepGoing to the end, and removes the cluster. It runs the runbook's
// commands as this user, without asking.
// A runbook that fails is no error. An error that comes with a report is about saving or cleaning up.
func (b *Runbook) Rehearse(ctx context.Context, engine *harness.Engine, options harness.RunOptions) (_ *Report, err error) {
	tools, err := b.prepare(ctx, engine, options)
	if err != nil {
		return nil, err
	}
	p := &player{tools: tools, secrets: new(secret.Set)}
	p.secrets.Include(b.secrets)
	if b.page == nil {
		if p.session, err = shell.Open(b.dir); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, p.session.Close()) }()
	}

	if p.cluster, err = engine.Start(ctx, b.bare(), options); err != nil {
		return nil, err
	}
	p.cluster.KeepSecret(p.secrets)
	p.seen = p.cluster.Glance(ctx)
	if b.page != nil {
		if err := p.openPage(b); err != nil {
			_, closeErr := p.cluster.Close(ctx)
			return nil, errors.Join(err, closeErr)
		}
		defer func() { err = errors.Join(err, p.page.session.Close()) }()
	}
	results := p.playAll(ctx, b)
	run, err := p.cluster.Close(ctx)
	if run == nil {
		return nil, err
	}
	return b.report(results, run, ctx.Err() != nil), err
}

// bare returns the scenario without its steps, but with the settings and the internal topics that they call for.
// The steps are given one by one, so that a rehearsal which ends early still gets its audit.
func (b *Runbook) bare() *scenario.Scenario {
	bare := *b.scenario
	bare.Steps, bare.Topics, bare.Cluster.Config = nil, slices.Concat(bare.Topics, b.scenario.ImpliedTopics()), b.scenario.StaticConfig()
	plain := bare
	plain.Cluster.Config = nil
	standard := plain.StaticConfig()
	maps.DeleteFunc(bare.Cluster.Config, func(name, _ string) bool { return standard[name] != "" && b.scenario.Cluster.Config[name] == "" })
	return &bare
}

type player struct {
	cluster *harness.Cluster
	tools   map[scenario.Version]string
	secrets *secret.Set
	// One of session and page is set.
	session *shell.Session
	page    *pagePlayer
	// seen is the cluster at the end of the latest step.
	seen     *verdict.Picture
	diverged bool
}

func (p *player) playAll(ctx context.Context, b *Runbook) (results []BlockResult) {
	going, objected := true, false
	for i, block := range b.Blocks {
		result := BlockResult{Block: block, Result: NotReached}
		if going {
			// What a setup does after the page, such as a further fault, is not the fix's doing.
			later := slices.DeleteFunc(slices.Clone(b.Blocks[i+1:]), func(later Block) bool { return later.File != "" })
			endsStage := block.File == "" && !slices.ContainsFunc(later, func(later Block) bool { return later.Stage == block.Stage })
			result = p.play(ctx, block, endsStage, block.File == "" && len(later) == 0)
			going = result.Result == Passed && !p.abandoned() || result.Result == Failed && b.KeepGoing && i > 0
			if result.Result != Passed && !objected {
				summary := fmt.Sprintf("%s:%d: %s.", cmp.Or(block.File, b.File), result.ReasonLine, strings.TrimSuffix(result.Reason, "."))
				p.cluster.Object(trace.Objection{Summary: summary, Undecided: result.Result != Failed})
				objected = true
			}
		}
		results = append(results, result)
	}
	var page *trace.Page
	if p.page != nil {
		page = &p.page.played
	}
	p.cluster.MarkRehearsal(recorded(results), page)
	return results
}

func (p *player) abandoned() bool { return p.page != nil && p.page.abandoned }

func (p *player) play(ctx context.Context, block Block, endsStage, endsPage bool) BlockResult {
	result, before := BlockResult{Block: block, Result: Passed}, p.cluster.Played()
	switch {
	case block.listed != nil:
		p.page.play(ctx, &result)
	case block.isShell():
		p.shell(ctx, &result)
	case p.page != nil && before > 0:
		p.page.pause(ctx, &result)
	}
	for _, step := range block.steps {
		if load, ok := step.Action.(scenario.Load); ok && p.page != nil && strings.HasPrefix(load.Name, scenario.BackgroundLoad(0)) && before == 0 {
			// A move that the setup has left running is the page's to wait for.
			p.page.hold()
		}
		if result.Result == Passed {
			p.step(ctx, step, &result)
		}
	}
	if result.State = p.seen.State(); p.cluster.Played() > before {
		result.first, result.last = before+1, p.cluster.Played()
	}
	endsStage = endsStage && !p.abandoned()
	if p.page != nil && endsStage && (result.Result == Passed || result.Result == Failed && p.page.keepGoing) {
		p.page.pause(ctx, &result)
		p.page.played.Ended = endsPage && result.Result != Inconclusive
	}
	down := unwritable(p.seen)
	if result.Result == Passed && endsStage && (block.Stage == Fix || block.Stage == Rollback) {
		if result.Warnings = stranded(p.seen); down != nil {
			result.end(Failed, block.Line, fmt.Sprintf("the %s ends with acks=all writes still down", block.Stage))
		}
	}
	if result.Result == Failed {
		if result.Evidence = down; block.Stage == Diagnosis && strings.Contains(block.Commands, "LOG") {
			result.Evidence = append(result.Evidence, evictions(p.cluster.LogPaths())...)
		}
	}
	result.Reason = p.secrets.Hide(result.Reason)
	return result
}

// view returns the cluster as commands see it. They are of the version of the oldest running broker, which every node understands.
func (p *player) view() shell.Cluster {
	brokers := slices.DeleteFunc(slices.Clone(p.seen.Nodes), func(node verdict.NodePicture) bool { return !node.Broker })
	if running := slices.DeleteFunc(slices.Clone(brokers), func(node verdict.NodePicture) bool { return node.Process == verdict.Down }); len(running) > 0 {
		brokers = running
	}
	oldest := slices.MinFunc(brokers, func(a, b verdict.NodePicture) int { return a.Kafka.Compare(b.Kafka) }).Kafka
	files := p.cluster.Credentials()
	return shell.Cluster{
		Bootstrap: p.cluster.Bootstrap(), Controllers: p.cluster.Controllers(), Tools: p.tools[oldest],
		Logs: p.cluster.LogPaths(), CAFile: files.CAFile, ClientProperties: files.ClientProperties,
	}
}

func (p *player) step(ctx context.Context, step scenario.Step, result *BlockResult) {
	judged, err := p.cluster.Do(ctx, step)
	if err != nil && judged.Number == 0 {
		result.end(Failed, step.Line, err.Error())
		return
	}
	if !p.note(judged, err, result) {
		return
	}
	for _, check := range judged.Checks {
		line, key := cmp.Or(check.Line, step.Line), strings.TrimSuffix(check.Key+" of "+check.Subject, " of ")
		switch check.Status {
		case verdict.Held:
			result.Checks++
		case verdict.Missed:
			// A setup's claim may be recorded as refuted.
			if check.Claim == "" || check.Fails {
				result.end(Failed, line, fmt.Sprintf("expected %s to be %s, but observed %s", key, check.Expected, check.Observed))
			}
		case verdict.Unmeasured:
			result.end(Failed, line, fmt.Sprintf("expected %s to be %s, but there was nothing to measure: %s", key, check.Expected, check.Observed))
		default:
			result.end(Inconclusive, line, key+" could not be read")
		}
	}
}

// note takes in a step that was played, and reports whether what it showed is evidence.
func (p *player) note(step verdict.Step, err error, result *BlockResult) bool {
	result.From, result.To = cmp.Or(result.From, step.From), step.To
	p.seen, p.diverged = cmp.Or(step.Observed, p.seen), p.diverged || step.Agreement == verdict.Diverges
	switch line := cmp.Or(step.Line, result.Line); {
	case err != nil:
		result.end(Inconclusive, line, err.Error())
	case step.Agreement == verdict.NotJudged && !p.diverged:
		result.end(Inconclusive, line, step.Reason)
	}
	return result.Result == Passed
}

func (p *player) shell(ctx context.Context, result *BlockResult) {
	var ran shell.Result
	judged, err := p.cluster.Outside(ctx, result.summary(), func(ctx context.Context) (err error) {
		ran, err = p.session.Run(ctx, result.script, p.view(), result.timeout)
		return err
	})
	result.Output, result.Exit, ran.Command = keep(p.secrets.Hide(ran.Output)), &ran.Exit, p.secrets.Hide(ran.Command)
	if !p.note(judged, err, result) {
		return
	}
	if line, reason := result.fault(ran, p.secrets); reason != "" {
		result.end(Failed, line, reason)
	} else {
		result.Checks = len(result.output)
	}
}

// fault says where and why a shell block failed, if it did.
func (b Block) fault(ran shell.Result, secrets *secret.Set) (line int, reason string) {
	line, command := b.Line, "the block"
	if ran.Command != "" && ran.Line > b.Line && ran.Line <= b.Line+strings.Count(b.script.Text, "\n") {
		line, command = ran.Line, "`"+text.Clip(squeeze(ran.Command), 200)+"`"
	}
	switch {
	case ran.Refused != "":
		return line, "a command was refused: " + ran.Refused
	case ran.TimedOut:
		return b.Line, fmt.Sprintf("the block had not ended after %s; if it needs longer, give its fence a larger timeout=", b.timeout)
	case ran.Flooded:
		return b.Line, fmt.Sprintf("the block printed more than %d MiB, which is the limit", shell.MaxOutput>>20)
	case ran.Exit == b.exit:
		return firstMiss(b.output, ran.Output, secrets)
	case b.exit != 0:
		return line, fmt.Sprintf("%s exited with %d, not %d", command, ran.Exit, b.exit)
	case ran.Exit == 1 && strings.HasPrefix(command, "`grep "):
		return line, command + " found no matching line"
	}
	return line, fmt.Sprintf("%s exited with %d", command, ran.Exit)
}

// summary names a block in one line.
func (b Block) summary() string {
	if !b.isShell() {
		return cmp.Or(strings.Join(b.Steps, "; "), "start the cluster")
	}
	return text.Clip(squeeze(strings.ReplaceAll(strings.ReplaceAll(b.Commands, "\\\n", " "), "\n", "; ")), 200)
}
