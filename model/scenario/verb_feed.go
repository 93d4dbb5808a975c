package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// IDMark stands for an input's id in what a feed writes.
const IDMark = "{{id}}"

// Feed starts to hand the apps inputs with ids: as records of a topic, or through a command.
type Feed struct {
	Topic string
	// File or Lines have the values, which are written in turn. With neither, each is DefaultLine.
	File  string
	Lines []string
	// Key goes with every line, unless Separator parts each line into a key and a value.
	Key, Separator string
	Headers        map[string]string
	// Run is a command for sh that gets $ID, in place of all the above. Dir is where it runs.
	Run, Dir string
	// Rate is in inputs a second.
	Rate int
}

// StopFeeds ends every feed: `feed: stop`.
type StopFeeds struct{}

// Drain holds the feeds until the apps have done their work. The first is the calm start, which shows what each input should give.
type Drain struct {
	// Results is a command for sh that prints what the apps have stored outside Kafka, and Dir is where it runs.
	Results, Dir string
	// Within is how long the apps may do nothing before they are taken to be done.
	Within Duration
}

// AwaitWork waits until the apps get some more work done.
type AwaitWork struct{ Within Duration }

// Verb implements Action.
func (Feed) Verb() string { return "feed" }

// Verb implements Action.
func (StopFeeds) Verb() string { return "feed" }

// Verb implements Action.
func (Drain) Verb() string { return "drain" }

// Verb implements Action.
func (AwaitWork) Verb() string { return "await_work" }

// What a feed and a drain do by default.
const (
	DefaultLine      = `{"id": ` + IDMark + `}`
	DefaultFeedRate  = 50
	DefaultDriveRate = 20
	DefaultRecovery  = 30 * time.Second
)

var (
	feedVerb = verb{
		key:  may("feed", either(aNull, words("stop"), object(feedForm)), "Starts to hand the apps inputs with ids, or stops all feeds."),
		read: stepReader.feed, types: []knownAction{Feed{}, StopFeeds{}}, result: workResult, beside: belongsToVerb, is: Waits | Opens | OfApps,
		usage: Usage{Value: "[stop]"},
	}
	drainVerb = verb{
		key: may("drain", either(aNull, object(drainForm)),
			"Holds the feeds until the apps have done their work. The first one learns what each input gives."),
		read: stepReader.drain, types: []knownAction{Drain{}}, result: workResult, is: Waits | OfApps,
	}
	awaitWorkVerb = verb{
		key:  may("await_work", aDuration, "Waits up to this long for the apps to get more work done."),
		read: stepReader.awaitWork, types: []knownAction{AwaitWork{}}, result: workResult, is: Waits | OfApps, usage: Usage{Value: "DURATION"},
	}
)

var feedForm = newForm("feed", "{topic: orders, file: orders.jsonl}",
	topicKey,
	may("file", aString, "Its lines are written in turn, with a new id for {{id}}. Default: JSON with an id."),
	may("lines", oneOrList(aString), "The lines themselves."),
	may("key", aScalar, "The key of each record. It may have {{id}}."),
	may("separator", aString, "Parts each line into a key and a value."),
	may("headers", mapOf(aScalar), "The headers of each record. Their values may have {{id}}."),
	may("run", aString, "A command for sh that hands an app the input $ID, in place of a topic. Status 0 means that it was accepted."),
	may("dir", aString, "Where that runs. Default: the scenario's folder."),
	may("rate", integer(1, maxFeedRate), "Inputs a second. Default: 50, or 20 with run."),
)

var drainForm = newForm("drain", "{results: psql -c 'table invoices'}",
	may("results", aString, "A command for sh that prints what the apps have stored outside Kafka."),
	may("dir", aString, "Where that runs. Default: the scenario's folder."),
	may("within", aDuration, "How long the apps may do nothing before they are taken to be done. Default: 30s."),
)

func (s stepReader) feed(value *node) Action {
	if value.keyword() == "stop" {
		s.needsFeed(value)
		return StopFeeds{}
	}
	f := value.fields(feedForm)
	if s.feeds == MaxFeeds {
		f.fail("this makes more than %d feeds, which is the limit: remove one", MaxFeeds)
	}
	if s.drained {
		f.fail("the first drain learns what each feed's inputs give, so it must come after them all: move this step up")
	}
	feed := Feed{Run: optional(f.get("run"), (*node).command, ""), Dir: optional(f.get("dir"), (*node).line, "")}
	feed.Rate = optional(f.get("rate"), func(n *node) int { return int(n.perSecond().number(1, maxFeedRate)) }, feed.defaultRate())
	if feed.Run != "" {
		if key := cmp.Or(f.first("topic", "file", "lines", "key", "separator", "headers"), s.step.first("topic", "partition")); key != nil {
			key.fail("a feed that runs a command takes no %s: remove one of the two", key.keyword())
		}
		return feed
	}
	if key := cmp.Or(f.first("dir"), s.step.first("partition")); key != nil {
		key.fail("a feed of a topic takes no %s: remove it", key.keyword())
	}
	f.atMostOne("file", "lines")
	f.atMostOne("key", "separator")
	feed.Topic = s.topicOr(s.own(f, "topic"), f.Position)
	refuseInternal(f.Position, feed.Topic)
	feed.File, feed.Key, feed.Separator = optional(f.get("file"), (*node).line, ""), f.text("key"), f.text("separator")
	for _, e := range f.orEmpty("headers").pairs("{type: order}", (*node).scalar) {
		if feed.Headers == nil {
			feed.Headers = map[string]string{}
		}
		feed.Headers[e.key.text] = e.value.scalar()
	}
	if lines := f.get("lines"); lines != nil {
		feed.Lines = each(lines.atLeastOne(), (*node).scalar)
		if _, err := feed.CheckLines(feed.Lines); err != nil {
			lines.fail("%v", err)
		}
	} else if feed.Separator != "" && feed.File == "" {
		f.first("separator").fail("separator parts the lines of a feed, and this has none: give a file, or write key instead")
	}
	return feed
}

// Marks reports whether the record that is made of a line has an id.
func (f Feed) Marks(line string) bool {
	marked := strings.Contains(line, IDMark) || strings.Contains(f.Key, IDMark)
	for _, value := range f.Headers {
		marked = marked || strings.Contains(value, IDMark)
	}
	return marked
}

var likeIDMark = regexp.MustCompile(`(?i)\{\{\s*id\s*\}\}`)

// CheckLines says what is wrong with some lines for this feed, and gives the index of the one at fault.
func (f Feed) CheckLines(lines []string) (index int, err error) {
	if len(lines) > MaxFeedLines {
		return MaxFeedLines, fmt.Errorf("the feed has more than %d lines, which is the limit: "+
			"keep one of each kind, since they are written again and again", MaxFeedLines)
	}
	for i, line := range lines {
		if meant := likeIDMark.FindString(strings.ReplaceAll(line, IDMark, "")); meant != "" {
			return i, fmt.Errorf("%s gets no id, so this line would not be followed: write %s", meant, IDMark)
		}
	}
	if !slices.ContainsFunc(lines, f.Marks) {
		return 0, fmt.Errorf("the feed has no %s, so its inputs cannot be followed: put it where the app passes it on, as in %s", IDMark, DefaultLine)
	}
	if index = slices.IndexFunc(lines, func(line string) bool { return !strings.Contains(line, f.Separator) }); index >= 0 {
		return index, fmt.Errorf("a line of the feed lacks the separator %q: give it a key", f.Separator)
	}
	return 0, nil
}

func (f Feed) defaultRate() int {
	if f.Run != "" {
		return DefaultDriveRate
	}
	return DefaultFeedRate
}

func (s stepReader) needsFeed(n *node) {
	if s.feeds == 0 {
		n.fail("no step so far feeds the apps: add one such as `feed: {topic: orders}`")
	}
}

func (s stepReader) drain(value *node) Action {
	s.needsFeed(value)
	f := value.fields(drainForm)
	drain := Drain{
		Results: optional(f.get("results"), (*node).command, ""), Dir: optional(f.get("dir"), (*node).line, ""),
		Within: optional(f.get("within"), (*node).timeout, Duration{Fixed: DefaultRecovery}),
	}
	if s.drained && s.results != (drain.Results != "") {
		f.fail("a drain is held against the first one, so all of them have results or none has: make them alike")
	}
	return drain
}

func (stepReader) awaitWork(value *node) Action { return AwaitWork{value.timeout()} }

func workResult(n *node, _ Step) Result { return choice(n, ResultOK, ResultStalled, ResultExited) }

func (f Feed) write(writer) *written {
	return mapping().putText("topic", f.Topic).putText("file", f.File).putAny("lines", sequence(f.Lines, quoted)).
		putText("key", f.Key).putText("separator", f.Separator).putAny("headers", writeMap(f.Headers, quoted)).
		putText("run", f.Run).putText("dir", f.Dir).putIf(f.Rate != f.defaultRate(), "rate", bare(f.Rate))
}

func (f Feed) describe() string {
	if f.Run != "" {
		return fmt.Sprintf("drive, %d/s: %s", f.Rate, describeCommand(f.Run))
	}
	return fmt.Sprintf("feed %s, %d/s", f.Topic, f.Rate)
}

func (Feed) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.feeds++
	return nil
}

func (StopFeeds) write(writer) *written { return bare("stop") }
func (StopFeeds) describe() string      { return "stop the feeds" }

func (d Drain) write(writer) *written {
	return mapping().putText("results", d.Results).putText("dir", d.Dir).putIf(d.Within != Duration{Fixed: DefaultRecovery}, "within", bare(d.Within))
}

func (d Drain) describe() string { return "drain" + when(d.Results != "", ", and read the results") }

func (d Drain) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.drained, r.results = true, d.Results != ""
	return nil
}

func (a AwaitWork) write(writer) *written { return bare(a.Within) }
func (a AwaitWork) describe() string      { return "await work, up to " + a.Within.String() }
