package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"highwater/harness/internal/observer"
	"highwater/harness/internal/relay"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	// patience is how long something may take that no timer of Kafka's delays.
	patience = 10 * time.Second
	// bootPatience is how long each node of a cluster adds to the wait for one to start.
	bootPatience = 15 * time.Second
	// quickPoll is for what brokers do at once. Timers end in the metadata log, which wakes the wait by itself.
	quickPoll, slowPoll = 8 * time.Millisecond, 200 * time.Millisecond
	// promptCheck is the longest interval of the periodic unclean election that is waited for.
	promptCheck = 5 * time.Second
)

// rest is the cluster once it has come to rest, or once the deadline has passed.
type rest struct {
	view    observer.View
	answers observer.Answers
	// transactions is what the coordinators said of the scripted producers' ids, before the brokers gave their answers.
	transactions []trace.TransactionProbe
	// waiting lists what has not happened. It is nil at rest.
	waiting []string
	// waitingIn lists the partitions that this concerns.
	waitingIn []scenario.Partition
}

// leads reports whether a partition's elected leader has answered as such.
func (at rest) leads(p scenario.Partition) bool {
	leader := at.view.Partitions[p].Leader
	answer, ok := at.answers[p][leader]
	return ok && answer.Leader == leader
}

// noteIn adds to a step what had not happened by the deadline.
func (at rest) noteIn(step *trace.Step) {
	step.Unsettled, step.UnsettledIn = append(step.Unsettled, at.waiting...), append(step.UnsettledIn, at.waitingIn...)
}

// wait is one look at whether the cluster has come to rest.
type wait struct {
	rest
	runner *Runner
	// timers is set if Kafka's timers, start-ups and slow links are waited for too.
	timers bool
	began  trace.Time
	quorum []NodeID
	// rivals are the controllers outside it that act as leaders.
	rivals  []NodeID
	fetches relay.Fetches
	// marks holds the leader's log end when it was first seen in an epoch. Under load, followers must get that far.
	marks map[epochOf]int64
	// deciding holds the transactional ids that have been waiting for markers at every look.
	deciding *decided
	// awaited counts what has not happened, also beyond what is listed.
	awaited int
	// soon is set if something is awaited that leaves no record in the metadata log.
	soon bool
	// lag is how many records the followers that are being waited for lack, and booting whether a broker is starting.
	lag     int64
	booting bool
	// completing is set if a coordinator has only a transaction's last record left to write.
	completing bool
}

type epochOf struct {
	partition scenario.Partition
	epoch     int32
}

// settle waits until nothing more is due, judging by what it sees and by the faults applied.
// The deadline follows from the timers in force, and moves on only while the cluster does.
func (r *Runner) settle(ctx context.Context, timers bool) (rest, error) {
	marks, deciding, began := map[epochOf]int64{}, &decided{}, r.journal.Now()
	progressed, leastLag, changes := began, int64(-1), 0
	for {
		synced := r.tail.Sync()
		if err := r.tail.Err(); err != nil {
			return rest{}, err
		}
		view, changed := r.journal.View()
		w := &wait{rest: rest{view: view}, runner: r, timers: timers, began: began, quorum: view.Quorum(), marks: marks, deciding: deciding}
		w.checkRivals(ctx)
		w.checkNodes(synced)
		var askErr error
		if w.waiting == nil {
			if askErr = w.checkCoordinators(ctx); askErr == nil {
				askErr = w.checkReplicas(ctx)
			}
			if askErr != nil {
				w.await(true, "an answer from %v", askErr)
			}
		}
		if w.waiting == nil {
			if r.tail.Sync(); r.view().Latest == view.Latest {
				if !timers && r.journal.Now()-began > 2*stallGap+time.Duration(len(view.Partitions))*10*time.Millisecond {
					r.machine.suspect(began, "the brokers were slow to answer")
				}
				return w.rest, nil
			}
			w.await(true, "the metadata to stop changing")
		}

		// Flapping is no progress, so only a bounded number of changes put the deadline off.
		if view.Latest > progressed && changes < 20+10*len(view.Partitions) {
			progressed, changes = view.Latest, changes+1
		}
		if w.lag > 0 && (leastLag < 0 || w.lag < leastLag) {
			progressed, leastLag = r.journal.Now(), w.lag
		}
		if r.journal.Now() > progressed+w.limit() {
			r.machine.suspect(progressed, "the cluster did not settle")
			if askErr == nil && w.answers == nil {
				w.answers, askErr = r.brokers.Ask(ctx, view)
			}
			if askErr != nil {
				return rest{}, stuck("there was no answer from %w", askErr)
			}
			return w.rest, nil
		}
		poll := slowPoll
		if w.soon {
			poll = quickPoll + time.Duration(len(view.Partitions))*100*time.Microsecond
		}
		select {
		case <-changed:
		case <-time.After(poll):
		case <-ctx.Done():
			return rest{}, context.Cause(ctx)
		}
	}
}

func (w *wait) limit() time.Duration {
	timers := w.view.Timers()
	limit := patience + 2*timers.Heartbeat + time.Duration(len(w.view.Partitions))*50*time.Millisecond
	if w.timers {
		limit += max(timers.Lag*3/2, timers.Session*9/8)
	}
	for _, fault := range w.view.Faults {
		limit = max(limit, patience+4*fault.RoundTrip())
	}
	if w.booting {
		limit += 2 * bootPatience
	}
	if w.completing {
		limit += markerThreadSleep
	}
	return limit + detour(w.view)
}

func (w *wait) await(soon bool, format string, args ...any) {
	const listed = 10
	w.awaited++
	if w.soon = w.soon || soon; len(w.waiting) < listed {
		w.waiting = append(w.waiting, "waiting for "+fmt.Sprintf(format, args...))
	}
}

// checkNodes waits until silenced brokers are fenced, the others are not, and those have applied the last change.
// A heartbeat's offset moves only once all of a broker's publishers have run.
func (w *wait) checkNodes(synced bool) {
	if w.quorum == nil {
		return
	}
	if !synced {
		if w.timers && !slices.ContainsFunc(w.quorum, w.abandoned) {
			w.await(true, "a controller to be active")
			w.booting = true
		}
		return
	}
	for _, node := range w.view.SortedNodes() {
		heartbeat := w.runner.Cluster.Relay.Heartbeat(node.ID)
		switch connected := w.connected(node); {
		case !node.Broker, connected && w.outOfTouch(node.ID):
		case node.Awake() && w.view.Faults.Reach(node.ID, w.quorum) == trace.PartlyReached && w.view.Faults.Reach(node.ID, []NodeID{w.view.Controller}) == trace.Reached:
		case !connected, !node.Joined && w.abandoned(node.ID):
			if w.timers && node.Status != "" && !node.Fenced() && !w.unheard() {
				w.await(false, "broker %d to be fenced", node.ID)
			}
		case !node.Joined:
			if w.timers {
				w.await(false, "broker %d to start", node.ID)
				w.booting = true
			}
		case node.Fenced():
			w.await(false, "broker %d to be unfenced", node.ID)
		case heartbeat.MetadataOffset < w.view.Offset:
			w.await(true, "broker %d to apply the metadata", node.ID)
		case w.timers && heartbeat.Sent.Before(w.view.Rejoined):
			w.await(true, "a heartbeat from broker %d", node.ID)
		}
	}
}

// stalled reports whether the relay keeps a frame between a node and a controller. What Kafka makes of that is not waited for.
func (w *wait) stalled(id NodeID) bool {
	return w.view.Stalls(id, scenario.NoLeader, scenario.ControllerTraffic)
}

// outOfTouch is stalled for the requests by which a broker keeps its session and learns the metadata.
func (w *wait) outOfTouch(id NodeID) bool {
	return slices.ContainsFunc(w.view.Held, func(f trace.Frame) bool {
		return f.From == id && f.Traffic == scenario.ControllerTraffic && slices.Contains([]scenario.API{"BrokerRegistration", "BrokerHeartbeat", "Fetch", "FetchSnapshot"}, f.API)
	})
}

func (w *wait) abandoned(id NodeID) bool { return w.runner.process(id).abandoned }

// checkReplicas asks the brokers. The relay's notes are taken first, so a leader's answer reflects every fetch in them.
func (w *wait) checkReplicas(ctx context.Context) (err error) {
	w.fetches = w.runner.Cluster.Relay.Fetches()
	if w.answers, err = w.runner.brokers.Ask(ctx, w.view); err != nil {
		return err
	}
	for _, p := range w.view.All() {
		state, awaited := w.view.Partitions[p], w.awaited
		for i, id := range state.Replicas {
			node := w.view.Nodes[id]
			answer, answered := w.answers[p][id]
			if node.Serving() && w.connected(node) && !w.stalled(id) {
				if w.checkDisk(p, i, answered); answered && answer.Epoch != state.Epoch || !answered && !node.Offline(p) && !w.refused(p, id) {
					w.await(true, "broker %d to take up %s", id, p)
				}
			}
			if answered && answer.Leader == id {
				w.checkFollowers(p, id, answer)
			}
		}
		if w.checkElection(p); w.awaited > awaited {
			w.waitingIn = append(w.waitingIn, p)
		}
	}
	return nil
}

// checkElection gives the controller's periodic unclean election its chance. Whether this version holds one is not assumed.
func (w *wait) checkElection(p scenario.Partition) {
	state, check := w.view.Partitions[p], w.view.Timers().UncleanCheck
	if w.timers && w.quorum != nil && state.Leader == scenario.NoLeader && check <= promptCheck &&
		strings.EqualFold(w.view.Setting("unclean.leader.election.enable", p.Topic, w.view.Controller), "true") &&
		slices.ContainsFunc(state.Replicas, func(id NodeID) bool { return w.view.Nodes[id].Status == trace.Unfenced }) &&
		w.runner.journal.Now() < max(w.began, w.view.Latest)+2*check+time.Second/2 {
		w.await(false, "the controller to check %s for an unclean election", p)
	}
}

// checkFollowers looks at a broker that leads in its own view, which may be stale.
func (w *wait) checkFollowers(p scenario.Partition, leader NodeID, led observer.Answer) {
	state := w.view.Partitions[p]
	// Only the elected leader, and only while it reaches the controller, can change the ISR.
	proposes := state.Leader == leader && w.connected(w.view.Nodes[leader]) && !w.stalled(leader)
	underLoad := slices.ContainsFunc(w.runner.loads, func(l *startedLoad) bool { return l.running && feeds(l.spec, p) })
	busy := underLoad || w.runner.isOpen()
	// Coordinators write to their logs by themselves, and a load's markers may come after it has stopped.
	loaded := busy || scenario.Internal(p.Topic) || slices.ContainsFunc(w.runner.loads, func(l *startedLoad) bool { return l.spec.Transacts(p) })
	flowing := slices.ContainsFunc(w.runner.loads, func(l *startedLoad) bool { return l.reaches(w.view, p) })
	if _, marked := w.marks[epochOf{p, led.Epoch}]; !marked {
		w.marks[epochOf{p, led.Epoch}] = led.LEO
	}
	for _, id := range state.Replicas {
		if id == leader {
			continue
		}
		answer, answered := w.answers[p][id]
		fetch, fetched := w.fetches.Of(id, leader, w.view.TopicIDs[p.Topic], p.Index)
		link, inSync := w.view.Faults.On(id, leader, scenario.ReplicationTraffic), slices.Contains(state.ISR, id)

		if w.view.Hold.Holds(p, state.ISR, id) || w.view.Stalls(id, leader, scenario.ReplicationTraffic) || w.stalled(id) {
			continue
		}
		if !answered || answer.Leader != leader || answer.Epoch != led.Epoch || link.Cut() {
			heard := fetched && fetch.Epoch >= w.view.Tenure[p] && fetch.Offset == led.LEO
			if w.timers && proposes && inSync && (!heard || flowing) {
				w.await(false, "broker %d, which cannot fetch, to leave the ISR of %s", id, p)
			}
			continue
		}
		// While records arrive, a follower whose every fetch takes longer than the lag limit can neither stay in the ISR nor join it.
		if busy && link.Requests.Latency+link.Responses.Latency > scenario.TimersOf(w.view.Nodes[leader].Static).Lag {
			if w.timers && proposes && inSync && flowing {
				w.await(false, "broker %d, which fetches too slowly, to leave the ISR of %s", id, p)
			}
			continue
		}
		slow := link.Sluggish() || !inSync && w.throttled(p, leader, id)
		erratic := link.Requests.Bandwidth > 0 || link.Responses.Bandwidth > 0 || 4*link.RoundTrip() > w.view.Timers().Lag
		if slow && !w.timers || erratic && underLoad {
			continue
		}
		target := led.LEO
		if loaded {
			target = min(target, w.marks[epochOf{p, led.Epoch}])
		}
		if slow {
			w.lag += max(led.LEO-answer.LEO, 0)
		}
		switch {
		case !fetched || fetch.Epoch != led.Epoch || fetch.Offset < target || !loaded && answer.LEO != led.LEO:
			w.await(true, "broker %d to fetch %s up to offset %d", id, p, target)
		case !loaded && answer.HW != led.HW && !fetch.Truncated:
			w.await(true, "broker %d to learn the high watermark of %s", id, p)
		case !loaded && answer.Start < led.Start && !fetch.Truncated:
			w.await(true, "broker %d to learn where %s starts", id, p)
		case proposes && !inSync && w.view.Nodes[id].Status == trace.Unfenced:
			w.await(false, "broker %d to join the ISR of %s", id, p)
		}
	}
}

// feeds reports whether a running load may keep adding to a partition, itself or through a coordinator.
func feeds(l scenario.Load, p scenario.Partition) bool {
	return l.Covers(p) || l.Transacts(p) || p.Topic == scenario.OffsetsTopic && l.Group != "" ||
		p.Topic == scenario.TransactionsTopic && (l.Transactional || l.CopyTo != "")
}

func (w *wait) throttled(p scenario.Partition, leader, follower NodeID) bool {
	on := func(side string, node NodeID) bool {
		return w.view.Topics[p.Topic][side+".replication.throttled.replicas"] != "" && w.view.Setting(side+".replication.throttled.rate", "", node) != ""
	}
	return on("leader", leader) || on("follower", follower)
}
