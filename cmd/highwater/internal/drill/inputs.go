package drill

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
)

// Inputs is where a drill's inputs come from, and where their outputs are looked for besides Kafka.
type Inputs struct {
	// Feeds has TOPIC, TOPIC=FILE or none. Headers has NAME=VALUE.
	Feeds, Headers []string
	Key, Separator string
	Drive, Results string
	// Rate is 0 for the default.
	Rate int
}

const noFeed = "none"

// guesses reports whether the drill is to choose what it feeds.
func (in Inputs) guesses() bool { return in.Feeds == nil && in.Drive == "" }

// feeds returns those that were asked for. Their files are in dir, unless they say where.
func (in Inputs) feeds(dir string) (feeds []scenario.Feed, err error) {
	none := slices.ContainsFunc(in.Feeds, func(given string) bool { return strings.EqualFold(given, noFeed) })
	switch {
	case none && len(in.Feeds) > 1:
		return nil, errors.New("--feed none writes nothing, so it goes with no other --feed: keep one")
	case (none || in.Feeds == nil) && (in.Key != "" || in.Separator != "" || in.Headers != nil):
		return nil, errors.New("--feed-key, --feed-separator and --feed-header go with a feed: add --feed TOPIC")
	case in.Rate < 0:
		return nil, fmt.Errorf("--rate %d: give the inputs a second, from 1", in.Rate)
	case none:
		return nil, nil
	}
	headers, err := pairs("--feed-header", in.Headers)
	if err != nil {
		return nil, err
	}
	for _, given := range in.Feeds {
		topic, file, hasFile := strings.Cut(given, "=")
		feed := in.feedOf(strings.TrimSpace(topic))
		if feed.Topic == "" || hasFile && file == "" {
			return nil, fmt.Errorf("--feed %q: write TOPIC, TOPIC=FILE or none", given)
		}
		if feed.Headers = headers; hasFile {
			feed.File = under(dir, file)
		}
		feeds = append(feeds, feed)
	}
	return feeds, nil
}

func (in Inputs) feedOf(topic string) scenario.Feed {
	return scenario.Feed{Topic: topic, Key: in.Key, Separator: in.Separator, Rate: cmp.Or(in.Rate, scenario.DefaultFeedRate)}
}
