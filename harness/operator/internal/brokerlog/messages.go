package brokerlog

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/model/scenario"
)

// A message is one of Kafka's format strings. The needle spares most lines the pattern.
type message struct {
	needle  []byte
	pattern *regexp.Regexp
	read    func(match []string) Event
}

const (
	partitionName = `([A-Za-z0-9._-]+-\d+)`
	leaderPrefix  = `\[Partition ` + partitionName + ` broker=(\d+)\] `
	idList        = `(\d+(?:,\d+)*)`
)

// newMessage lets each space of a pattern match any run of blanks, as pasting changes them.
func newMessage(needle, pattern string, read func([]string) Event) message {
	return message{[]byte(needle), regexp.MustCompile(strings.ReplaceAll(pattern, " ", `\s+`)), read}
}

var messages = []message{
	newMessage("Shrinking", leaderPrefix+`Shrinking ISR from `+idList+` to `+idList, func(m []string) Event {
		return Event{Kind: Proposal, Partition: m[1], Brokers: ids(m[2]), From: ids(m[3]), ISR: ids(m[4]), HasISR: true}
	}),
	newMessage("Expanding", leaderPrefix+`Expanding ISR from `+idList+` to `+idList, func(m []string) Event {
		return Event{Kind: Expansion, Partition: m[1], From: ids(m[3]), ISR: ids(m[4]), HasISR: true}
	}),
	newMessage("ersion updated", leaderPrefix+`ISR updated (?:from AlterIsr )?to \[?`+idList+
		`\]?(\s+|\s*\(under-min-isr\)\s*)and (?:zkV|v)ersion updated to \[?(\d+)`, readCommit),
	newMessage("become-leader", `Skipped the become-leader state change for `+partitionName+
		`\s.*?partitionEpoch=(\d+).*already the leader.*ISR \[([\d,]*)\]`, func(m []string) Event {
		return Event{Kind: LeaderState, Partition: m[1], Epoch: number(m[2]), ISR: ids(m[3]), HasISR: true}
	}),
	newMessage("starts at", `Leader `+partitionName+` (?:with topic id \S+ )?starts at leader epoch \d+ from offset \d+ `+
		`with (?:partition epoch (\d+), )?high watermark \d+,? ISR \[([\d,]*)\](.*)`, readLeadership),
	newMessage("partition change for", `(UNCLEAN )?partition change for `+partitionName+` with topic ID \S+ (.*partitionEpoch.*)`, readControllerChange),
	// Up to 3.9 the message lists the ids in the ISR, and later it gives their count.
	newMessage("min.isr", `current ISR (?:\w*Set\(([\d,\s]*)\)|:\s*(\d+)) is insufficient to satisfy the min.isr `+
		`requirement of (\d+) for partition `+partitionName, func(m []string) Event {
		return Event{Kind: Refusal, Partition: m[4], ISRSize: max(len(ids(m[1])), number(m[2])), MinISR: number(m[3])}
	}),
	newMessage("insync replicas", `insync replicas for partition `+partitionName+` is \[(\d+)\], below required minimum \[(\d+)\]`, func(m []string) Event {
		return Event{Kind: Refusal, Partition: m[1], ISRSize: number(m[2]), MinISR: number(m[3])}
	}),
	newMessage("below high", `Truncating `+partitionName+` to offset \d+ below high watermark`, func(m []string) Event {
		return Event{Kind: Truncation, Partition: m[1]}
	}),
	newMessage("min.insync", `(?:Created log for partition ([\w.-]+)-\d+ in|Updating topic ([\w.-]+) with new configuration) .*`+
		`min\.insync\.replicas(?:=| -> )(\d+)`, func(m []string) Event {
		return Event{Kind: Setting, Topic: m[1] + m[2], MinISR: number(m[3])}
	}),
	newMessage("Fencing", `Fencing broker (\d+)`, aboutBrokers(Fencing)),
	newMessage("failure callback", `Broker failure callback for `+idList, aboutBrokers(Fencing)),
	newMessage("been granted", `Unfenced broker (\d+) has requested and been granted an? (?:controlled|immediate) shutdown`, aboutBrokers(Shutdown)),
	newMessage("down broker", `\[Controller id=\d+\] Shutting down broker (\d+)`, aboutBrokers(Shutdown)),
	newMessage("to unfence", `The request from broker (\d+) to unfence has been granted`, aboutBrokers(Return)),
	newMessage("startup callback", `New broker startup callback for `+idList, aboutBrokers(Return)),
	newMessage("for fetch request", `\[ReplicaFetcher replicaId=(\d+),[^\]]*\] Error in response for fetch request`, aboutBrokers(FetchError)),
	newMessage("Stopping serving", `(?:broker=(\d+)\] )?Stopping serving (?:replicas|logs) in dir`, aboutBrokers(DiskFailure)),
	newMessage("all log dirs", `()Shutdown broker because all log dirs in .* have failed`, aboutBrokers(DiskFailure)),
	newMessage("none of the specified", `()Shutdown broker because none of the specified log dirs`, aboutBrokers(DiskFailure)),
	newMessage("No space", `()No space left on device`, aboutBrokers(DiskFull)),
	newMessage("SHUTTING_DOWN", `\[BrokerServer id=(\d+)\] Transition from STARTED to SHUTTING_DOWN`, aboutBrokers(Stop)),
	newMessage("UNSUPPORTED_VERSION", `Unable to register broker (\d+) because the controller returned error UNSUPPORTED_VERSION`, aboutBrokers(Unsupported)),
}

// parse returns the event on a line, and the words that report it.
func parse(line []byte) (event Event, words string, ok bool) {
	for _, m := range messages {
		if !bytes.Contains(line, m.needle) {
			continue
		}
		if match := m.pattern.FindStringSubmatch(string(line)); match != nil {
			return m.read(match), match[0], true
		}
	}
	return Event{}, "", false
}

func readCommit(m []string) Event {
	event := Event{Kind: Commit, Partition: m[1], ISR: ids(m[3]), HasISR: true, Epoch: number(m[5])}
	switch gap := m[4]; {
	case strings.Contains(gap, "under"):
		event.Floor = FloorMissed
	case gap == "  ":
		event.Floor = FloorMet
	}
	return event
}

func readLeadership(m []string) Event {
	event := Event{Kind: LeaderState, Partition: m[1], Epoch: number(m[2]), ISR: ids(m[3]), HasISR: true}
	// A gap means nothing here: a broker that is only just taking the lead never writes the mark.
	if strings.Contains(m[4], "(under-min-isr)") {
		event.Floor = FloorMissed
	}
	return event
}

var (
	isrDiff      = regexp.MustCompile(`\bisr:\s+\[([\d,\s]*)\]\s+->\s+\[([\d,\s]*)\]`)
	epochDiff    = regexp.MustCompile(`partitionEpoch:\s+\d+\s+->\s+(\d+)`)
	recovering   = regexp.MustCompile(`->\s+RECOVERING`)
	lastKnown    = regexp.MustCompile(`lastKnownElr:\s+\[(\d+)\]\s+->`)
	replicasDiff = regexp.MustCompile(`(?:adding|removing)Replicas:`)
)

func readControllerChange(m []string) Event {
	labelled, diff := m[1] != "", m[3]
	event := Event{Kind: ControllerChange, Partition: m[2], Epoch: NoEpoch}
	if isr := isrDiff.FindStringSubmatch(diff); isr != nil {
		event.From, event.ISR, event.HasISR = ids(isr[1]), ids(isr[2]), true
	}
	if epoch := epochDiff.FindStringSubmatch(diff); epoch != nil {
		event.Epoch = number(epoch[1])
	}
	// Before 3.2 there is no recovery state; an unclean election then shows as an ISR of one newcomer.
	newcomer := len(event.ISR) == 1 && len(event.From) > 0 && !slices.Contains(event.From, event.ISR[0])
	event.Unclean = recovering.MatchString(diff) || labelled && newcomer && !replicasDiff.MatchString(diff)
	if last := lastKnown.FindStringSubmatch(diff); last != nil {
		event.LastKnownLeader = event.Unclean && slices.Equal(ids(last[1]), event.ISR)
	}
	event.Mislabelled = labelled && !event.Unclean
	return event
}

func aboutBrokers(kind Kind) func([]string) Event {
	return func(m []string) Event { return Event{Kind: kind, Brokers: ids(m[1])} }
}

// number returns NoEpoch for a group that did not match, or that overflows.
func number(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return NoEpoch
	}
	return int(n)
}

// ids returns a sorted set.
func ids(list string) []scenario.NodeID {
	var set []scenario.NodeID
	for field := range strings.SplitSeq(list, ",") {
		if id := number(strings.TrimSpace(field)); id >= 0 {
			set = append(set, scenario.NodeID(id))
		}
	}
	slices.Sort(set)
	return slices.Compact(set)
}
