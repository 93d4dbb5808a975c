package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// errMoved is a probe during which a coordinator acted by itself, as it does at a transaction's timeout.
var errMoved = errors.New("a transaction changed during the probe")

// coordinatorAt returns the own address of a partition's leader, or is empty if that does not serve.
func (r *Runner) coordinatorAt(view observer.View, p scenario.Partition) string {
	state, known := view.Partitions[p]
	if node := view.Nodes[state.Leader]; !known || node == nil || !node.Serving() {
		return ""
	}
	return r.Cluster.Node(state.Leader).Address(launch.Client)
}

// describe asks the coordinators about transactional ids.
func (r *Runner) describe(ctx context.Context, view observer.View, ids []string) ([]observer.Transaction, error) {
	var all []observer.Transaction
	for _, id := range ids {
		found := observer.Transaction{TransactionProbe: trace.TransactionProbe{ID: id, Result: scenario.ResultNoLeader}}
		if address := r.coordinatorAt(view, r.coordinatorOf(scenario.TransactionsTopic, id)); address != "" {
			var err error
			if found, err = observer.DescribeTransaction(ctx, address, id); err != nil {
				return nil, fmt.Errorf("the coordinator of %s: %w", id, err)
			}
		}
		if found.Result == scenario.ResultOK {
			found.Producer = r.spans.Producer(found.ProducerID)
		}
		all = append(all, found)
	}
	return all, nil
}

func (r *Runner) describeScripted(ctx context.Context, view observer.View) (probes []trace.TransactionProbe, err error) {
	described, err := r.describe(ctx, view, r.scripts.transactionalIDs)
	for _, t := range described {
		probes = append(probes, t.TransactionProbe)
	}
	return probes, err
}

// listTransactions returns the ids that the coordinators have in some states.
func (r *Runner) listTransactions(ctx context.Context, view observer.View, states ...trace.TransactionState) (ids []string, err error) {
	asked := map[string]bool{"": true}
	for _, p := range view.Select(scenario.Selection{Topic: scenario.TransactionsTopic}) {
		address := r.coordinatorAt(view, p)
		if asked[address] {
			continue
		}
		listed, err := observer.ListTransactions(ctx, address, states)
		if err != nil {
			return nil, fmt.Errorf("broker %d: %w", view.Partitions[p].Leader, err)
		}
		asked[address], ids = true, append(ids, listed...)
	}
	return ids, nil
}

// decided follows, over one wait, the transactions of other producers that were decided as it began. A busy producer always has another.
type decided struct {
	looked bool
	ids    []string
}

// checkCoordinators waits until they have loaded their logs, and have finished every decided transaction as far as they can.
func (w *wait) checkCoordinators(ctx context.Context) (err error) {
	r := w.runner
	if w.transactions, err = r.describeScripted(ctx, w.view); err != nil {
		return err
	}
	for _, t := range w.transactions {
		w.checkTransaction(t, patience/2)
	}
	if !r.isOpen() && len(r.loads) == 0 {
		return nil
	}
	ids, err := r.listTransactions(ctx, w.view, trace.PrepareCommit, trace.PrepareAbort)
	if err != nil {
		return err
	}
	if w.deciding.looked {
		ids = slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(w.deciding.ids, id) })
	}
	*w.deciding = decided{true, ids}
	others, err := r.describe(ctx, w.view, ids)
	for _, t := range others {
		w.checkTransaction(t.TransactionProbe, 0)
	}
	return err
}

// markerThreadSleep is request.timeout.ms. A coordinator whose last record was refused tries again only when its marker thread
// wakes, and a change of the ISR does not wake it (TransactionMarkerChannelManager.retryLogAppends, NetworkClient.poll).
const markerThreadSleep = 30 * time.Second

// choiceTime is how long a marker is watched where Kafka may either act on it at once or never. Which of the two is right is for the judge to say.
const choiceTime = time.Second

// within reports whether the wait has begun, or the metadata has changed, less than some time ago.
func (w *wait) within(limit time.Duration) bool {
	return w.runner.journal.Now() < max(w.began, w.view.Latest)+limit
}

// checkTransaction waits only for a limited time for a marker that may have been sent to a broker which has fallen silent.
// The coordinator sends that again after its request timeout, which no step waits for.
func (w *wait) checkTransaction(t trace.TransactionProbe, limit time.Duration) {
	log := w.runner.coordinatorOf(scenario.TransactionsTopic, t.ID)
	coordinator, before := w.view.Partitions[log].Leader, w.awaited
	defer func() {
		if w.awaited > before {
			w.waitingIn = append(w.waitingIn, log)
		}
	}()

	switch {
	case observer.Loading(t.Result) && w.view.Connected(w.view.Nodes[coordinator], w.quorum):
		w.await(true, "broker %d to load the transactions of %s", coordinator, log)
	case !t.State.Prepared():
	case len(t.Partitions) == 0 && w.commits(log):
		w.await(true, "broker %d to complete the transaction of %s", coordinator, t.ID)
		w.completing = true
	}
	for _, p := range t.Partitions {
		silent := slices.ContainsFunc(w.view.Partitions[p].Replicas, func(id NodeID) bool {
			return w.view.Nodes[id].Running && (!w.view.Nodes[id].Awake() || w.view.Faults.On(coordinator, id, scenario.ReplicationTraffic).Cut())
		})
		if silent && !w.within(limit) {
			continue
		}
		leader := w.view.Partitions[p].Leader
		// A coordinator may keep the marker of a partition that has no leader, or drop it.
		mayDrop := leader == scenario.NoLeader && w.within(choiceTime)
		blocked := w.view.Faults.On(coordinator, leader, scenario.ReplicationTraffic).Cut() || w.view.Stalls(coordinator, leader, scenario.ReplicationTraffic)
		if t.State.Prepared() && (mayDrop || w.commits(p) && !blocked) {
			w.await(true, "the marker of %s in %s", t.ID, p)
		}
	}
}

// commits reports whether a write with acks=all would be acknowledged within this wait, as far as the metadata and the faults tell.
func (w *wait) commits(p scenario.Partition) bool {
	state := w.view.Partitions[p]
	leader := w.view.Nodes[state.Leader]
	if leader == nil || !leader.Serving() || !w.view.Connected(leader, w.quorum) {
		return false
	}
	// A leader may cap min ISR at the number of replicas, or refuse the write.
	if len(state.ISR) < w.view.MinISR(p) && (len(state.ISR) < len(state.Replicas) || !w.within(choiceTime)) {
		return false
	}
	return w.timers || !slices.ContainsFunc(state.ISR, func(id NodeID) bool {
		return !w.view.Nodes[id].Serving() || !sound(w.view, id, state.Leader, scenario.ReplicationTraffic)
	})
}

// probeCoordinators ends a probe. It returns errMoved if what the probe has read of the logs may not fit the transactions.
func (r *Runner) probeCoordinators(ctx context.Context, probe *trace.Probe, expected []scenario.Expectation, at rest) (err error) {
	groups := maps.Clone(r.scripts.groups)
	for _, e := range expected {
		if e.Group != nil {
			groups[e.Group.Name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		group, err := r.probeGroup(ctx, at.view, name)
		if err != nil {
			return stuck("the coordinator of group %s did not answer: %w", name, err)
		}
		probe.Groups = append(probe.Groups, group)
	}
	if probe.Transactions, err = r.describeScripted(ctx, at.view); err != nil {
		return stuck("there was no answer from %w", err)
	}
	if at.waiting == nil && !reflect.DeepEqual(probe.Transactions, at.transactions) {
		return errMoved
	}
	for i, t := range probe.Transactions {
		if observer.Loading(t.Result) {
			probe.Transactions[i].Result = scenario.ResultNoLeader
		}
	}
	return nil
}

// probeGroup gives a coordinator that has heard of its election time to load its log.
func (r *Runner) probeGroup(ctx context.Context, view observer.View, name string) (trace.GroupProbe, error) {
	log, absent := r.coordinatorOf(scenario.OffsetsTopic, name), trace.GroupProbe{Name: name, Result: scenario.ResultNoLeader}
	address := r.coordinatorAt(view, log)
	if !exists(view, scenario.OffsetsTopic) {
		return trace.GroupProbe{Name: name, Result: scenario.ResultOK}, nil
	}
	for deadline := r.journal.Now() + patience; address != ""; {
		group, err := observer.FetchOffsets(ctx, address, name)
		if err != nil || !observer.Loading(group.Result) {
			return group, err
		}
		if r.journal.Now() > deadline || r.view().Latest != view.Latest || !view.Connected(view.Nodes[view.Partitions[log].Leader], view.Quorum()) {
			break
		}
		if err := sleep(ctx, quickPoll); err != nil {
			return absent, err
		}
	}
	return absent, nil
}
