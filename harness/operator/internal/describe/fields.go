package describe

import (
	"regexp"
	"strings"

	"highwater/model/scenario"
)

// A label names a field. Fields are found by label, since a paste has spaces for tabs.
type label int

const (
	topicLabel label = iota
	partitionLabel
	leaderLabel
	replicasLabel
	isrLabel
	addingLabel
	removingLabel
	elrLabel
	observersLabel
	liveObserversLabel
	lastKnownLabel
	countLabel
	configsLabel
	otherLabel
	labelCount
)

var labelNames = [otherLabel]string{
	"Topic", "Partition", "Leader", "Replicas", "Isr", "Adding Replicas", "Removing Replicas", "Elr", "Observers", "LiveObservers", "LastKnownElr", "PartitionCount", "Configs",
}

// fields are the values on one line. A value is a part of the line, so reading allocates nothing.
type fields struct {
	has   [labelCount]bool
	value [labelCount]string
	// repeated is set if a label came twice, as it does where two rows have run together.
	repeated bool
}

func split(line string) (f fields) {
	current, start := otherLabel, 0
	for from := 0; current != configsLabel; {
		colon := strings.IndexByte(line[from:], ':')
		if colon < 0 {
			break
		}
		colon += from
		next, begins := labelBefore(line[start:colon])
		from = colon + 1
		if begins < 0 {
			continue
		}
		f.value[current] = strings.TrimSpace(line[start : start+begins])
		f.repeated = f.repeated || next != otherLabel && f.has[next]
		current, start, f.has[next] = next, from, true
	}
	f.value[current] = strings.TrimSpace(line[start:])
	return f
}

// labelBefore returns the label with which text ends and where it begins, or -1 if it ends in none.
func labelBefore(text string) (label, int) {
	begins := len(text)
	for begins > 0 && isLetter(text[begins-1]) {
		begins--
	}
	word := text[begins:]
	if word == "" {
		return otherLabel, -1
	}
	if strings.EqualFold(word, "Replicas") {
		before := strings.TrimRight(text[:begins], " \t")
		for _, l := range []label{addingLabel, removingLabel} {
			first := strings.TrimSuffix(labelNames[l], " Replicas")
			if at := len(before) - len(first); at >= 0 && strings.EqualFold(before[at:], first) {
				return l, at
			}
		}
	}
	for l, name := range labelNames {
		if len(name) == len(word) && strings.EqualFold(word, name) {
			return label(l), begins
		}
	}
	return otherLabel, begins
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

var (
	// A value may hold commas, so a setting ends only where the next name begins.
	settingStart = regexp.MustCompile(`(?:^|,)\s*([A-Za-z][A-Za-z0-9._-]*)\s*=`)
	deletionMark = regexp.MustCompile(`(?i)\s*MarkedForDeletion:\s*\w+$`)
)

func splitConfigs(text string) scenario.Config {
	text = deletionMark.ReplaceAllString(text, "")
	config := scenario.Config{}
	starts := settingStart.FindAllStringSubmatchIndex(text, -1)
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		config[strings.ToLower(text[start[2]:start[3]])] = strings.TrimSpace(text[start[1]:end])
	}
	return config
}
