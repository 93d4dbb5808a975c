package inputs

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/trace"
)

// outputs is how many outputs the inputs of one line gave in one sink, and how many inputs that rests on.
type outputs struct {
	least, most int32
	samples     int
}

// calmStart is what one feed's inputs gave before any fault.
type calmStart struct {
	feed  *feed
	sinks []sink
	lines map[sink][]outputs
	// from is the first input that counts. A command may succeed before the app is there, as one does that sends a datagram.
	from int
}

// enoughSamples is how many inputs of a line must agree for it to be trusted although another line's do not.
const enoughSamples = 20

func (feed *feed) learn(end trace.Time) calmStart {
	learned := calmStart{feed: feed, sinks: slices.Sorted(maps.Keys(feed.calm)), lines: map[sink][]outputs{}}
	if feed.Topic == "" && len(feed.calm) > 0 {
		learned.from = len(feed.inputs)
		for _, counts := range feed.calm {
			learned.from = min(learned.from, slices.IndexFunc(counts, func(count int32) bool { return count > 0 }))
		}
	}
	for to, counts := range feed.calm {
		lines := slices.Repeat([]outputs{{least: math.MaxInt32}}, feed.Lines)
		all := lines[0]
		for place := learned.from; place < len(feed.inputs); place++ {
			if in := feed.inputs[place]; in.fed && in.at <= end {
				lines[place%feed.Lines].add(counts[place])
				all.add(counts[place])
			}
		}
		// An app that decides by the id, or by chance, may give a few inputs of one line the same by luck.
		erratic := slices.ContainsFunc(lines, outputs.varies)
		for i, line := range lines {
			if line.samples == 0 || erratic && line.samples < enoughSamples {
				lines[i].least, lines[i].most = min(all.least, all.most), all.most
			}
		}
		learned.lines[to] = lines
	}
	return learned
}

func (o *outputs) add(count int32) {
	o.least, o.most, o.samples = min(o.least, count), max(o.most, count), o.samples+1
}

func (o outputs) varies() bool { return o.samples > 0 && o.least != o.most }

func (o outputs) String() string {
	if o.least != o.most {
		return fmt.Sprintf("%d to %d outputs", o.least, o.most)
	}
	return text.Count(o.most, "output")
}

// follows reports whether the loss of some input would show.
func (c calmStart) follows() bool {
	return slices.ContainsFunc(c.sinks, func(to sink) bool {
		return slices.ContainsFunc(c.lines[to], func(o outputs) bool { return o.least > 0 })
	})
}

func (c calmStart) title() string {
	if c.feed.Topic == "" {
		return "the command"
	}
	return c.feed.Topic
}

func (c calmStart) doubts() (doubts []string) {
	if c.sinks == nil {
		return []string{"no input of " + c.title() + " came out in the calm start, so none was followed"}
	}
	for _, to := range c.sinks {
		if i := slices.IndexFunc(c.lines[to], func(o outputs) bool { return o.least != o.most }); i >= 0 {
			doubts = append(doubts, fmt.Sprintf("in the calm start, equal inputs of %s gave %s in %s, so only a count beyond that would show",
				c.title(), c.lines[to][i], to))
		}
	}
	return doubts
}

// describe groups the lines by what they give.
func (c calmStart) describe() string {
	var order []string
	lines := map[string][]int{}
	for line := range c.feed.Lines {
		var parts []string
		for _, to := range c.sinks {
			if o := c.lines[to][line]; o.most > 0 {
				parts = append(parts, fmt.Sprintf("%s in %s", o, to))
			}
		}
		gives := strings.Join(parts, " and ")
		if gives == "" {
			gives = "no output"
		}
		if lines[gives] == nil {
			order = append(order, gives)
		}
		lines[gives] = append(lines[gives], line+1)
	}
	if len(order) == 1 {
		return fmt.Sprintf("Each input of %s gives %s.", c.title(), order[0])
	}
	for i, gives := range order {
		order[i] = fmt.Sprintf("%s for %s", gives, text.Named("line", lines[gives]))
	}
	const listed = 5
	if len(order) > listed {
		order = append(order[:listed], "and more")
	}
	return fmt.Sprintf("The feed of %s gives %s.", c.title(), strings.Join(order, "; "))
}
