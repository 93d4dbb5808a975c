package practice

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"highwater/harness"
	"highwater/harness/internal/launch"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

const (
	// maxRequest leaves room for the largest step that a scenario may hold, escaped.
	maxRequest = 16 << 20
	// clientPatience is how long a client may take to send its request, or to read the reply.
	clientPatience = 5 * time.Second
)

// Host holds a cluster's name, and takes the requests of clients.
type Host struct {
	folder    *launch.Folder
	listener  *net.UnixListener
	interrupt context.CancelFunc
	calls     chan call
	handlers  sync.WaitGroup
	// closed is closed once the cluster is gone, and last is then the reply to every request to end it.
	closed chan struct{}
	last   reply
	// audited has the leader epochs at which the clients' records were last looked for.
	audited map[scenario.Partition]int32

	mu      sync.Mutex
	status  Status
	cluster *harness.Cluster
}

// call is a request that must wait its turn, because it needs the cluster to itself.
type call struct {
	request
	answer chan reply
}

// Listen takes a name for a cluster that is yet to start. It calls interrupt if a client cannot wait for the cluster to end.
// The caller must Close the host.
func Listen(ctx context.Context, name string, interrupt context.CancelFunc) (*Host, error) {
	name, err := CheckName(name)
	if err != nil {
		return nil, err
	}
	folder, listener, err := listen(ctx, name)
	if err != nil {
		return nil, err
	}
	h := &Host{
		folder: folder, listener: listener, interrupt: interrupt, calls: make(chan call), closed: make(chan struct{}),
		status: Status{Name: name, State: Starting, PID: os.Getpid()},
	}
	h.handlers.Go(h.accept)
	return h, nil
}

func (h *Host) accept() {
	for {
		conn, err := h.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			// Out of file descriptors, for now.
			time.Sleep(100 * time.Millisecond)
			continue
		}
		h.handlers.Go(func() {
			defer conn.Close()
			var question request
			// A connection on which these fail has lost its client.
			_ = conn.SetReadDeadline(time.Now().Add(clientPatience))
			if json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&question) != nil {
				return
			}
			_ = conn.SetReadDeadline(time.Time{})
			waiting, leave := context.WithCancel(context.Background())
			go func() {
				defer leave()
				_, _ = io.Copy(io.Discard, conn)
			}()
			answer := h.answer(waiting, question)
			_ = conn.SetWriteDeadline(time.Now().Add(clientPatience))
			_ = json.NewEncoder(conn).Encode(answer)
		})
	}
}

// answer drops a request whose client stops waiting before its turn has come.
func (h *Host) answer(waiting context.Context, question request) reply {
	if question == (request{}) {
		return reply{Status: h.glance(waiting)}
	}
	if status, _ := h.snapshot(); question.Down != nil && (question.Down.Now || status.State == Starting) {
		h.interrupt()
	}
	turn := call{question, make(chan reply, 1)}
	select {
	case h.calls <- turn:
	case <-h.closed:
	case <-waiting.Done():
		return reply{}.with(waiting.Err())
	}
	select {
	case answer := <-turn.answer:
		return answer
	case <-h.closed:
	}
	switch {
	case len(turn.answer) > 0:
		return <-turn.answer
	case question.Down != nil:
		return h.last
	}
	return reply{}.with(ErrGone)
}

func (h *Host) snapshot() (Status, *harness.Cluster) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.status, h.cluster
}

func (h *Host) update(change func(*Status)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.status)
}

// glance returns the cluster as it is now, from any goroutine.
func (h *Host) glance(ctx context.Context) Status {
	status, cluster := h.snapshot()
	if cluster != nil {
		status.Picture = *cluster.Glance(ctx)
	}
	return status
}

// Session says how a host serves its cluster.
type Session struct {
	// Paused is set in the middle of a scenario, which a client may then continue.
	Paused bool
	// Tools is a folder of Kafka's own commands, for Status.
	Tools string
	// Ready is called once clients may use the cluster, and AfterStep after each step that they have sent.
	Ready     func(Status)
	AfterStep func(verdict.Step)
	// Leave is asked before the cluster ends. An error refuses the request.
	Leave func(Farewell) error
	// Release ends the session, as a client's Continue does.
	Release <-chan struct{}
}

// Serve plays the clients' steps until one of them ends the cluster, which it reports, or until the session is released
// or ctx ends. Then it records what outsiders did last, unless a step was cut short.
func (h *Host) Serve(ctx context.Context, cluster *harness.Cluster, session Session) (down bool, err error) {
	if _, err := cluster.CatchUp(ctx); err != nil {
		return false, err
	}
	h.update(func(s *Status) {
		if h.cluster, s.State, s.Tools = cluster, Up, session.Tools; session.Paused {
			s.State = Paused
		}
		s.Violations = cluster.Violations()
		locate(s, cluster)
	})
	session.Ready(h.glance(ctx))
	var broken error
	for serving := true; serving; {
		select {
		case <-ctx.Done():
			serving = false
		case <-session.Release:
			serving = false
		case turn := <-h.calls:
			switch {
			case turn.Step != nil:
				if err := h.play(ctx, cluster, session, turn); broken == nil {
					broken = err
				}
			case turn.Continue && session.Paused:
				turn.answer <- reply{}
				serving = false
			case turn.Continue:
				turn.answer <- reply{}.with(refusef("this cluster is not a paused run, so there is nothing to continue"))
			default:
				if err := session.Leave(*turn.Down); err != nil {
					turn.answer <- reply{}.with(refusal(err.Error()))
				} else {
					down, serving = true, false
				}
			}
		}
	}
	h.update(func(s *Status) { h.cluster, s.State = nil, Ending })
	if broken == nil {
		_, broken = cluster.CatchUp(context.WithoutCancel(ctx))
	}
	return down, broken
}

// play answers a step, and returns an error only if the run cannot go on.
func (h *Host) play(ctx context.Context, cluster *harness.Cluster, session Session, turn call) error {
	step, err := cluster.Improvise(ctx, *turn.Step)
	switch {
	case errors.Is(err, harness.ErrRefused):
		turn.answer <- reply{}.with(err)
		return nil
	case err != nil && ctx.Err() != nil:
		turn.answer <- reply{}.with(errors.New("the step was cut short, because the cluster is being ended"))
	case err != nil:
		h.update(func(s *Status) { s.State, s.Reason = Broken, err.Error() })
		turn.answer <- reply{}.with(fmt.Errorf("%w; the cluster stays up but takes no more verbs, and `highwater down` ends it", err))
	default:
		harm := h.harmAfter(ctx, cluster, step)
		h.update(func(s *Status) {
			step.Harm, s.Harm = harm.Since(s.Harm), harm
			locate(s, cluster)
		})
		session.AfterStep(step)
		turn.answer <- reply{Step: step}
	}
	return err
}

// harmAfter looks for the records of apps and outside clients only if a leader has changed, since that means reading the logs.
func (h *Host) harmAfter(ctx context.Context, cluster *harness.Cluster, step verdict.Step) verdict.Harm {
	status, _ := h.snapshot()
	harm := verdict.Harm{Violations: cluster.Violations(), Lost: status.Lost}
	epochs := map[scenario.Partition]int32{}
	for _, p := range step.Observed.Partitions {
		epochs[p.Partition] = p.Epoch
	}
	if maps.Equal(epochs, h.audited) {
		return harm
	}
	// If the logs cannot be read, the next step tries again, and the closing audit says so.
	if clients, err := cluster.Clients(ctx); err == nil {
		h.audited, harm.Lost = epochs, map[string]int64{}
		for _, client := range clients {
			if client.Lost > 0 {
				harm.Lost[client.Title()] = client.Lost
			}
		}
	}
	return harm
}

func locate(s *Status, cluster *harness.Cluster) {
	s.Bootstrap, s.Logs = strings.Join(cluster.Bootstrap(), ","), map[string]string{}
	s.Credentials = cluster.Credentials()
	for id, path := range cluster.LogPaths() {
		s.Logs[scenario.NodeName(id)] = path
	}
}

// Close gives up the name, and tells the clients that asked for the end how it went. Call it once.
func (h *Host) Close(saved Saved, failure error) error {
	// The folder goes first, so that no client takes the closed socket for that of a killed host.
	err := errors.Join(h.folder.Close(), h.listener.Close())
	h.last = reply{Saved: saved}.with(failure)
	close(h.closed)
	h.handlers.Wait()
	return err
}
