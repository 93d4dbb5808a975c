package drill

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/harness"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// start plays the set-up, starts the app, and has the calm start. It returns why the drill shows nothing, if that is so.
func (p *player) start() (silence string) {
	firstApp := len(p.Scenario.Steps) - len(p.apps) + 1
	for !p.cluster.Done() && p.over == "" {
		step := p.shown(p.cluster.Next(p.ctx))
		switch why := failure(step); {
		case why == "":
		case step.Number < firstApp:
			p.over = "the set-up failed"
		case p.activity().Writes == 0:
			silence = cmp.Or(silence, "the command sent no records: "+why)
		}
	}
	if p.over == "" && silence == "" {
		silence = p.warmUp()
	}
	// The run has the command's output once, with the step that it came from.
	why, _, _ := strings.Cut(silence, "; its output ends:")
	if p.over = cmp.Or(p.over, why); p.unchecked != "" {
		p.over = cmp.Or(p.over, "the work cannot be checked")
	}
	return silence
}

// warmUp waits until records flow, and says why not.
func (p *player) warmUp() string {
	p.progress.Heading("The calm start")
	p.fed = scenario.ActionsOf[scenario.Feed](p.Scenario.Steps) != nil
	if why := p.awaitTraffic(); why != "" {
		return why
	}
	if p.startFeeds(); p.unchecked != "" || p.over != "" {
		return ""
	}
	if p.fed && !p.spec.WireOnly {
		return p.learn()
	}
	if p.fed {
		p.do("wait: 2s")
	}
	if !p.await(func(seen harness.Activity) bool { return seen.Acknowledged > 0 || seen.Writes == 0 && seen.Fetched > 0 }) && p.err == nil {
		return "no record of the command's was acknowledged or fetched: " + p.outcomes()
	}
	return ""
}

// awaitTraffic waits until the app has shown which topics it uses. An app that is driven may write nothing for a long time.
func (p *player) awaitTraffic() string {
	if p.spec.Drive != "" && p.feeds == nil {
		return ""
	}
	if !p.await(func(harness.Activity) bool { return len(p.topics(reading))+len(p.topics(writing)) > 0 }) && p.activity().Writes == 0 {
		return "the command sent no records: " + cmp.Or(p.activity().Complaint,
			"it connected, and neither wrote nor fetched. If its topic is missing, name it with --topic")
	}
	if seen := p.activity(); seen.Requests["OffsetFetch"] > 0 || inGroup(seen) {
		p.awaitFor(briefly, func(harness.Activity) bool { return p.topics(reading) != nil })
	}
	// A consumer that starts at the end must be there before the first input is.
	for _, feed := range p.feeds {
		p.await(func(harness.Activity) bool { return slices.Contains(p.topics(reading), feed.Topic) })
	}
	if p.topics(reading) != nil {
		p.awaitFor(briefly, func(harness.Activity) bool { return p.readsAll() })
	}
	return ""
}

func reading(seen harness.Activity) []scenario.Partition { return seen.Read }
func writing(seen harness.Activity) []scenario.Partition { return seen.Wrote }

// topics returns those that some instance has read, or has written to.
func (p *player) topics(used func(harness.Activity) []scenario.Partition) (names []string) {
	for _, app := range p.apps {
		for _, partition := range used(p.cluster.Activity(app.Name)) {
			names = append(names, partition.Topic)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// readsAll reports whether each instance reads something, and all together read each partition of their topics.
func (p *player) readsAll() bool {
	var read []scenario.Partition
	for _, app := range p.apps {
		own := p.cluster.Activity(app.Name).Read
		if read = append(read, own...); len(own) == 0 {
			return false
		}
	}
	topics := p.topics(reading)
	return !slices.ContainsFunc(p.cluster.Glance(p.ctx).Partitions, func(picture verdict.PartitionPicture) bool {
		return slices.Contains(topics, picture.Topic) && !slices.Contains(read, picture.Partition)
	})
}

// sources returns the topics that the app reads and does not write to.
func (p *player) sources() []string {
	written := p.topics(writing)
	return slices.DeleteFunc(p.topics(reading), func(topic string) bool { return slices.Contains(written, topic) })
}

// startFeeds starts those that were asked for, or else one for each named topic that the app reads.
func (p *player) startFeeds() {
	feeds, read := p.feeds, p.topics(reading)
	if !p.fed && p.spec.guesses() {
		for _, topic := range p.sources() {
			if slices.ContainsFunc(p.Scenario.AllTopics(), func(t scenario.Topic) bool { return t.Name == topic }) && len(feeds) < scenario.MaxFeeds {
				feeds = append(feeds, p.spec.feedOf(topic))
			}
		}
	}
	for _, feed := range feeds {
		if !slices.Contains(read, feed.Topic) {
			p.unchecked = fmt.Sprintf("the command never read %s, but %s. Correct --feed", feed.Topic, cmp.Or(text.List(read, 5), "no topic"))
			return
		}
	}
	for _, feed := range feeds {
		p.fed = p.act(feed).Number > 0
	}
	p.checkFed()
}

// checkFed notes why an app that has no feed needs one.
func (p *player) checkFed() {
	switch sources := p.sources(); {
	case p.fed || p.spec.WireOnly && !p.spec.guesses():
	case len(sources) > 0 && (!p.spec.WireOnly || p.activity().Fetched+p.activity().Writes == 0):
		p.unchecked = fmt.Sprintf("the command reads %s, which is not fed. Add --feed %s", text.List(sources, 5), sources[0])
	case p.spec.Results != "":
		p.unchecked = "the results can have no id, since nothing gives the command inputs. Add --feed or --drive"
	}
}

func (p *player) drain() verdict.Step {
	drain := scenario.Drain{Results: p.spec.Results, Within: scenario.Duration{Fixed: p.spec.Recover}}
	if drain.Results != "" {
		drain.Dir = p.spec.Dir
	}
	return p.act(drain)
}

// drainFailure returns why a drain could not count the inputs, or nothing.
func drainFailure(step verdict.Step) string {
	i := slices.IndexFunc(step.Checks, func(c verdict.Check) bool { return c.Fails && c.Key == "result" })
	if i < 0 {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(step.Checks[i].Observed, string(step.Checks[i].Result)+" ("), ")")
}

// learn has the calm start show what each input gives.
func (p *player) learn() string {
	if why := drainFailure(p.drain()); why != "" || p.err != nil {
		return why
	}
	inputs, err := p.cluster.Inputs(p.ctx)
	switch {
	case err != nil:
		p.over = "the logs could not be read: " + err.Error()
	case inputs == nil:
	case inputs.Unchecked == "":
		p.followed = true
	case p.topics(writing) != nil:
		p.unchecked = fmt.Sprintf("%s, although the command wrote to %s. Put %s in the feed where the command passes it on as text. "+
			"If its output cannot carry an id, --wire-only checks its client alone", inputs.Unchecked, text.List(p.topics(writing), 5), scenario.IDMark)
	default:
		p.unchecked = inputs.Unchecked + ". If the command rejects these inputs, give it its own kind with --feed TOPIC=FILE. " +
			"If it stores them outside Kafka, " +
			"print them with --results. If it is slow, raise --recover. --wire-only checks its client alone"
	}
	return ""
}

// figures returns those of each instance so far.
func (p *player) figures() (all []trace.Client) {
	clients, _ := p.cluster.Clients(p.ctx) // If the logs cannot be read, the audit will say so.
	for _, app := range p.apps {
		all = append(all, *cmp.Or(trace.FindClient(clients, app.Name), &trace.Client{}))
	}
	return all
}

func (p *player) outcomes() string {
	names := text.Strings(slices.Sorted(maps.Keys(p.figures()[0].Results)))
	if len(names) == 0 {
		return cmp.Or(p.activity().Complaint, "it got no answer to a write, and no record to a fetch")
	}
	return "its writes ended in " + strings.Join(names, ", ")
}
