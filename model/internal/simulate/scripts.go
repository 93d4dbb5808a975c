package simulate

import (
	"encoding/binary"
	"fmt"
	"slices"

	"highwater/model/internal/check/script"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// scripts is what the scripted producers and consumers have left behind. It is never changed in place.
type scripts struct {
	producers kafka.Producers
	// Members are the named consumers that are in their groups.
	Members kafka.Members
	traps   []trap
	// Book is judged only if the Player audits.
	Book script.Book
	// consumed is what the latest consume step has read.
	consumed []kafka.Excerpt
	// told stands for all their replies so far.
	told kafka.Digest
}

type trap struct {
	kafka.Trap
	client *string
	left   int
}

// Broken returns the guarantees of transactions and groups that have been broken so far, with permission or without.
func (w World) Broken() []verdict.Violation { return w.Book.Violations }

// Started reports whether a scripted producer has been given an id.
func (w World) Started(producer string) bool { return w.producers.Started(producer) }

// Awaits reports whether the relay is armed for a kind of request.
func (w World) Awaits(api scenario.API) bool {
	return slices.ContainsFunc(w.traps, func(t trap) bool { return t.API == api })
}

// Trapping counts the frames that the relay is still to catch, and the requests that it holds.
func (w World) Trapping() (armed, held int) {
	for _, t := range w.traps {
		armed += t.left
	}
	return armed, w.producers.Held()
}

func (w World) appendScriptsKey(key []byte) []byte {
	key = w.Book.AppendKey(w.producers.AppendKey(binary.LittleEndian.AppendUint64(key, uint64(w.told)), w.State))
	for i := range w.ledgers {
		for _, e := range w.ledgers[i].unsafe {
			key = binary.AppendVarint(binary.AppendVarint(key, int64(e.Step)), e.Cut)
		}
		key = append(key, 0)
	}
	return fmt.Append(key, w.Broken(), len(w.traps), w.Awaits(kafka.ProduceAPI))
}

func (p *Player) startProducer(w World, t turn, spec scenario.Producer) ([]World, error) {
	if spec.Protocol > w.Protocol {
		return nil, ImpossibleError{fmt.Errorf("producer %s cannot speak protocol 2 while %s is below 2", spec.Name, trace.TransactionFeature)}
	}
	return p.call(w, t, kafka.Start(p.number, spec, w.Protocol, w.Timers()))
}

func (w World) started(producer string) error {
	if !w.producers.Started(producer) {
		return ImpossibleError{fmt.Errorf("producer %s has no producer id, since no step that starts it has had the result ok", producer)}
	}
	return nil
}

func (p *Player) endTransaction(w World, t turn, end scenario.EndTransaction) ([]World, error) {
	if err := w.started(end.Producer); err != nil {
		return nil, err
	}
	return p.call(w, t, w.producers.End(p.number, end, w.Timers().ProduceTimeout()))
}

// transact writes to one partition after another.
func (p *Player) transact(w World, t turn, produce scenario.Produce) (worlds []World, err error) {
	var ids []scenario.Partition
	for i := range w.Partitions {
		if produce.Covers(w.Partitions[i].ID) {
			ids = append(ids, w.Partitions[i].ID)
		}
	}
	slices.SortFunc(ids, trace.ComparePartitions)
	for worlds, err = []World{w}, w.started(produce.Producer); len(ids) > 0 && err == nil; ids = ids[1:] {
		worlds, err = each(p, worlds, func(w World) ([]World, error) {
			if w.Unmodelled != "" {
				return []World{w}, nil
			}
			placement := w.Partition(ids[0]).Placement
			next, err := p.call(w, t, w.producers.Write(p.number, produce, ids[0], placement.Leader, w.Timers().Timeout(produce.Timeout)))
			for i := range next {
				if next[i].Answer.Result == scenario.ResultOK {
					p.acknowledge(&next[i], Write{Step: p.number, Partition: ids[0], acks: scenario.AcksAll, epoch: placement.Epoch})
				}
			}
			return next, err
		})
	}
	return worlds, err
}

var called = until{done: func(w World) bool { return w.Answer.Result != "" }}

// call makes one call of a scripted producer, and waits for its answer.
func (p *Player) call(w World, t turn, c kafka.Call) ([]World, error) {
	for _, armed := range w.traps {
		if armed.client == nil && w.Open {
			w.Unmodelled = "whose frames the relay catches is not predicted while there are other clients"
		} else if armed.client == nil || *armed.client == c.Name {
			c.Traps = append(c.Traps, armed.Trap)
		}
	}
	w.Send(c)
	p.record(&w)
	worlds, err := p.run([]World{w}, called)
	for i := range worlds {
		if w := &worlds[i]; w.Unmodelled == "" {
			w.producers = w.producers.After(c, w.Answer)
			w.spring(c)
			w.tell(trace.Reply{Partition: c.Partition})
			p.book(w, t.Action)
		}
	}
	return worlds, err
}

// tell adds the state's answer to the step's replies.
func (w *World) tell(reply trace.Reply) {
	reply.Result, reply.Call = w.Answer.Result, new(w.Answer.Call)
	w.Replies, w.told = append(slices.Clip(w.Replies), reply), w.told.WithText(fmt.Sprint(reply.Result, reply.Call.Readings, reply.Call.Trap))
}

// spring counts the frame that a trap has caught of a call, if one has.
func (w *World) spring(c kafka.Call) {
	i := slices.IndexFunc(w.traps, func(armed trap) bool { return armed.Step == w.Answer.Call.Trap })
	if i < 0 {
		return
	}
	if w.traps = slices.Clone(w.traps); w.traps[i].Hold {
		w.producers = w.producers.Hold(c, w.State)
	}
	if w.traps[i].left--; w.traps[i].left == 0 {
		w.traps = slices.Delete(w.traps, i, i+1)
	}
}

func (p *Player) drop(w World, t turn, drop scenario.Drop) ([]World, error) {
	if kafka.SentAgainAtOnce(drop) && drop.From != nil {
		return p.only(w)
	}
	return p.arm(w, t, drop.Frames, kafka.Trap{Response: drop.Response})
}

func (p *Player) hold(w World, t turn, hold scenario.Hold) ([]World, error) {
	return p.arm(w, t, hold.Frames, kafka.Trap{Hold: true})
}

func (p *Player) arm(w World, t turn, frames scenario.Frames, armed kafka.Trap) ([]World, error) {
	if frames.From != nil {
		return p.catchBetweenNodes(w, t, frames)
	}
	if armed.Step, armed.API = p.number, frames.API; frames.To != nil {
		armed.To = append([]NodeID{}, t.nodes...)
	}
	w.traps = append(slices.Clip(w.traps), trap{armed, frames.Client, frames.Count})
	return p.only(w)
}

// catchBetweenNodes gives up on a world that follows something which the frames may bear on, since it does not know when they come.
func (p *Player) catchBetweenNodes(w World, t turn, frames scenario.Frames) ([]World, error) {
	// The step's targets have been resolved together, so neither can fail.
	senders, _ := t.scene.Resolve(frames.From)
	asked, _ := t.scene.Resolve(frames.To)
	for _, from := range senders {
		for _, to := range w.Nodes {
			frame := trace.Frame{Link: trace.Link{From: from, To: to.ID, Traffic: frames.Traffic}, API: frames.API}
			bears := func(partition kafka.Partition) bool { return kafka.FrameBears(frame, partition.Placement.Replicas) }
			if (frames.To == nil || slices.Contains(asked, to.ID)) && (kafka.FrameBears(frame, nil) || slices.ContainsFunc(w.Partitions, bears)) {
				w.giveUp(kafka.FrameGap(frames.API))
			}
		}
	}
	return p.only(w)
}

// release delivers what is held of the scripted producers. What is held of other clients is not known.
func (p *Player) release(w World, _ turn, _ scenario.Release) ([]World, error) {
	if w.Open || w.producers.Held() == 0 {
		w.Replies = []trace.Reply{{}}
	}
	return p.releaseNext(w)
}

func (p *Player) releaseNext(w World) ([]World, error) {
	if w.producers.Held() == 0 || w.Unmodelled != "" {
		return p.only(w)
	}
	worlds, err := p.run([]World{w}, prompt)
	if err != nil {
		return nil, err
	}
	return each(p, worlds, func(w World) ([]World, error) {
		var c kafka.Call
		c, w.producers = w.producers.Release(w.State)
		w.Send(c)
		p.record(&w)
		answered, err := p.run([]World{w}, called)
		if err != nil {
			return nil, err
		}
		return each(p, answered, func(w World) ([]World, error) {
			w.tell(trace.Reply{Client: &c.Name})
			return p.releaseNext(w)
		})
	})
}

func (p *Player) consume(w World, _ turn, consume scenario.Consume) ([]World, error) {
	visit := kafka.Visit{Consume: consume, Members: w.Members}
	if consume.Producer != "" {
		if err := w.started(consume.Producer); err != nil {
			return nil, err
		}
		visit.Transaction = w.producers.Of(consume.Producer)
	}
	w.Members = w.Members.After(consume)
	if w.consumed = w.Consume(visit); w.Unmodelled == "" {
		w.tell(trace.Reply{})
		p.book(&w, consume)
	}
	return p.only(w)
}

func (p *Player) stall(w World, _ turn, stall scenario.Stall) ([]World, error) {
	w.Members = w.Members.After(stall)
	return p.only(w)
}

func (p *Player) leave(w World, _ turn, leave scenario.Leave) ([]World, error) {
	w.answer(w.LeaveResult(w.Members, leave.Member))
	w.Members = w.Members.After(leave)
	return p.only(w)
}
