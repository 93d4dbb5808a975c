package drill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// finish stops the app, and expects what a drill demands. So `run` gives the replay the same verdict.
// It returns why the inputs could not be counted, if that is so.
func (p *player) finish() (silence string) {
	p.progress.Heading("The count")
	if p.fed {
		p.do("feed: stop")
	}
	if p.followed {
		silence = drainFailure(p.drain())
		p.unchecked, _, _ = strings.Cut(silence, "; its output ends:")
		if p.err != nil {
			p.unchecked = "the drill ended before it could count the inputs, as " + p.over
		}
	}
	// A command may write its first records only as it stops.
	for _, app := range p.apps {
		p.stop(app.Name, false)
	}
	if p.err != nil {
		return silence
	}
	figures := p.figures()
	if waived := p.waived(figures); waived != nil {
		p.do("expect: {violates: [%s]}", strings.Join(waived, ", "))
	}
	var expected []string
	if p.followed && silence == "" {
		keys := append([]string{"fed: {min: 1}"}, p.demands(scenario.FigureMissing, scenario.FigureRepeated)...)
		expected = append(expected, "{"+strings.Join(keys, ", ")+"}")
	}
	for i, app := range p.apps {
		if keys := p.expectedOf(app.Name, figures[i]); keys != nil {
			expected = append(expected, fmt.Sprintf("{client: %s, %s}", app.Name, strings.Join(keys, ", ")))
		}
	}
	if expected != nil {
		p.do("expect: [%s]", strings.Join(expected, ", "))
	}
	if p.over == "" {
		p.checkCovered(figures)
	}
	return silence
}

// forbidden returns the figures that fail the drill. Where inputs are followed, they say whether a record that was given up on mattered.
func (p *player) forbidden() []scenario.Figure {
	figures := []scenario.Figure{scenario.FigureLost, scenario.FigureDuplicated, scenario.FigureSkipped, scenario.FigureAbandoned}
	if p.followed {
		figures = append(figures[:3], scenario.FigureMissing, scenario.FigureRepeated)
	}
	return slices.DeleteFunc(figures, func(figure scenario.Figure) bool { return p.allowed[figure] })
}

// demands returns a key for each of some figures that is forbidden.
func (p *player) demands(figures ...scenario.Figure) (keys []string) {
	for _, figure := range figures {
		if slices.Contains(p.forbidden(), figure) {
			keys = append(keys, string(figure)+": 0")
		}
	}
	return keys
}

func (p *player) expectedOf(name string, figures trace.Client) (keys []string) {
	if seen := p.cluster.Activity(name); !p.fed && name == p.apps[0].Name && (seen.Writes > 0 || seen.Fetches == 0) {
		keys = append(keys, "acknowledged: {min: 1}")
	}
	if figures.Acknowledged > 0 {
		keys = append(keys, p.demands(scenario.FigureLost, scenario.FigureDuplicated, scenario.FigureAbandoned)...)
	}
	if figures.Commits > 0 {
		keys = append(keys, p.demands(scenario.FigureSkipped)...)
	}
	return keys
}

// checkCovered notes what keeps a drill that has been played to its end from saying anything about the app's work.
func (p *player) checkCovered(figures []trace.Client) {
	touched := slices.Concat(p.topics(reading), p.topics(writing))
	for _, topic := range p.spec.Topics {
		if topic = strings.TrimSpace(topic); !slices.Contains(touched, topic) {
			p.unchecked = cmp.Or(p.unchecked,
				fmt.Sprintf("the command never read or wrote %s. Correct --topic, or make a topic that is seldom used in --setup", topic))
		}
	}
	if p.unchecked == "" {
		p.checkFed()
	}
	if !p.followed && !slices.ContainsFunc(figures, func(c trace.Client) bool { return c.Acknowledged+c.Commits > 0 }) {
		p.unchecked = cmp.Or(p.unchecked,
			"the command neither writes nor commits, so the wire shows nothing that could go wrong. Print what it has done with --results")
	}
}

// waived returns the guarantees that the instances' figures break without permission, as far as they are allowed to.
func (p *player) waived(all []trace.Client) (guarantees []string) {
	waive := func(guarantee scenario.Guarantee, kind kind, flaw trace.RunKind) {
		broken := slices.ContainsFunc(all, func(figures trace.Client) bool {
			return slices.ContainsFunc(slices.Concat(figures.Runs, figures.Flaws), func(r trace.Run) bool { return r.Kind == flaw })
		})
		if broken && p.allowed[kind] {
			guarantees = append(guarantees, string(guarantee))
		}
	}
	waive(scenario.NoSkip, scenario.FigureSkipped, trace.SkippedRun)
	waive(scenario.NoLoss, scenario.FigureLost, trace.RolledBackRun)
	waive(scenario.NoAbortedRead, torn, trace.UnaskedRun)
	waive(scenario.AtomicTransaction, torn, trace.TornRun)
	return guarantees
}
