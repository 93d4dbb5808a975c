package wiretap

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/model/trace/history"
)

func TestTheGapBetweenCommitsIsThatOfTheirRounds(t *testing.T) {
	rounds := func(period, requests, apart int) (times []int) {
		for round := 1; round*period <= 60_000; round++ {
			for request := range requests {
				times = append(times, round*period+request*apart)
			}
		}
		return times
	}
	for name, c := range map[string]struct {
		millis []int
		want   time.Duration
	}{
		"a burst after an outage":      {append(rounds(5000, 1, 0), 73_000, 73_001, 73_002, 73_170, 73_171, 73_172, 75_000, 80_000), 5 * time.Second},
		"a request for each partition": {rounds(5000, 12, 5), 5 * time.Second},
		"slow rounds":                  {rounds(10_000, 20, 100), 9 * time.Second},
		"a commit for each record":     {append(rounds(20, 1, 0), 74_000), time.Second},
		"one commit":                   {[]int{30_000}, 30 * time.Second},
		"one of three is late":         {[]int{30_000, 74_000, 104_000}, 30 * time.Second},
		"none":                         {nil, 0},
	} {
		var commits cadence
		for _, at := range c.millis {
			commits.note(time.Duration(at) * time.Millisecond)
		}
		NewWithT(t).Expect(commits.gap()).To(Equal(c.want), name)
	}
}

func TestOnlyAcceptedCommitsOfOneProcessSetTheGap(t *testing.T) {
	tap, who := New(time.Now()), history.Caller{Role: history.App, Name: "pay"}
	defer tap.Close()
	c := tap.Converse(who, 1)
	gapAfter := func(code int16, meanwhile func(history.Caller)) time.Duration {
		c.Request(requestFrame(1, &kmsg.OffsetCommitRequest{Version: 8, Group: "g", Topics: []kmsg.OffsetCommitRequestTopic{{
			Topic: "orders", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 5}},
		}}}))
		tap.Await(func() { c.caller.commits = cadence{since: -time.Minute} })
		meanwhile(who)
		c.Response(responseFrame(1, &kmsg.OffsetCommitResponse{Version: 8, Topics: []kmsg.OffsetCommitResponseTopic{{
			Topic: "orders", Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: code}},
		}}}))
		return tap.Activity(who).CommitGap
	}
	g, nothing := NewWithT(t), func(history.Caller) {}
	g.Expect(gapAfter(kerr.CoordinatorLoadInProgress.Code, nothing)).To(BeZero())
	g.Expect(gapAfter(0, tap.Starting)).To(BeNumerically("<", time.Minute))
	g.Expect(gapAfter(0, nothing)).To(BeNumerically(">=", time.Minute))
}
