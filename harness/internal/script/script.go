// Package script makes the requests of scripted steps, on plain connections and not through a client library.
// A library retries some errors silently and replaces others with its own, and a trace needs the broker's answer to every attempt.
package script

import (
	"context"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// scriptPause is the wait before a scripted request is sent again.
const scriptPause = 5 * time.Millisecond

// Script is what one step of a scripted producer or consumer needs to know about its run.
type Script struct {
	Step    int
	Timeout time.Duration
	// Route returns the address of a partition's leader. If there is none that is up, the address is empty and the reply says why.
	Route func(scenario.Partition) (address string, failure trace.Reply)
	// Await gives a partition's leader time to learn of an election that came during the step. It may be nil.
	Await func(context.Context, scenario.Partition)
}

// errand is one request of a script to the leader of a partition, on a connection of its own.
type errand[R kmsg.Response] struct {
	client  string
	to      scenario.Partition
	request kmsg.Request
	code    func(R) int16
}

// passing reports whether an error says only that a coordinator is loading, has moved, or is still writing markers.
func passing(code int16) bool {
	return code == kerr.CoordinatorLoadInProgress.Code || code == kerr.NotCoordinator.Code ||
		code == kerr.ConcurrentTransactions.Code || code == kerr.UnstableOffsetCommit.Code
}

// run repeats the request while its error is a passing one and the script's time lasts.
func (e errand[R]) run(ctx context.Context, s Script) (response R, reply trace.Reply) {
	began := time.Now()
	for deadline := began.Add(s.Timeout); ; {
		address, failure := s.Route(e.to)
		response, reply = e.request.ResponseKind().(R), failure
		if address == "" {
			break
		}
		if err := callOnce(ctx, address, e.client, e.request, response, time.Until(deadline)+wire.ReplyGrace); err != nil {
			reply = trace.Reply{Result: scenario.ResultNoReply, Message: err.Error()}
			break
		}
		code := e.code(response)
		if reply = (trace.Reply{Result: wire.ResultOf(code)}); !passing(code) || time.Now().After(deadline) || !wire.Sleep(ctx, scriptPause) {
			break
		}
	}
	reply.Latency, reply.Call = time.Since(began), &trace.Call{API: apiOf(kmsg.Key(e.request.Key()))}
	return response, reply
}

func callOnce(ctx context.Context, address, client string, request kmsg.Request, response kmsg.Response, wait time.Duration) error {
	c, err := wire.Dial(ctx, address, client, wait)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Call(request, response, wait)
}

// apiOf spells a request's name as Kafka does.
func apiOf(key kmsg.Key) scenario.API {
	return scenario.API(strings.Replace(key.Name(), "ID", "Id", 1))
}
