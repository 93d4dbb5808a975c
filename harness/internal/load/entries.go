package load

import (
	"time"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// unsent returns the producer's next records as a batch that has no content yet.
func (p *producer) unsent(due []trace.Time, ready trace.Time) history.Sent {
	count := len(due)
	return history.Sent{
		Place: history.PlaceOf(p.partition), Content: history.Content{Count: int32(count)}, Acks: p.load.spec.Acks,
		Due: due[0], Pace: (due[count-1] - due[0]) / time.Duration(max(count-1, 1)), Ready: ready,
		Numbers: []history.Range{{From: p.written, To: p.written + int64(count)}},
	}
}

func (p *producer) recordWaiting(ready trace.Time) {
	l := p.load
	l.recorder.Record(&history.Waiting{Stamp: l.recorder.Stamp(l.begin(), 0), Place: history.PlaceOf(p.partition), Ready: ready})
}

// recordSent notes an attempt before a broker can have it.
func (p *producer) recordSent(batch history.Sent, connected bool) history.Stamp {
	l, link := p.load, p.load.begin()
	request := l.recorder.NewRequest()
	if connected {
		if p.link == 0 {
			p.link = l.open(p.leader.node)
		}
		link, p.request = p.link, request
	}
	batch.Stamp = l.recorder.Stamp(link, request)
	l.recorder.Record(&batch)
	return batch.Stamp
}

func (p *producer) recordAnswer(sent history.Stamp, answer wire.Answer, again bool) {
	stamp := p.load.recorder.Stamp(sent.Link, sent.Request)
	p.load.recorder.Record(&history.Answered{Stamp: stamp, Result: answer.Result, Offset: answer.Offset, Again: again})
	p.attempted.Store(int64(sent.At))
}

// recordClosed notes that the broker will read no more of what was sent with acks=0.
func (p *producer) recordClosed() {
	if p.link != 0 && p.load.spec.Acks == scenario.AcksNone {
		p.load.recorder.Record(&history.Handled{Stamp: p.load.recorder.Stamp(p.link, p.request)})
	}
	p.link = 0
}
