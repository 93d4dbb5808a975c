package cluster

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// controllers returns every controller that has been added, by id.
func (c *Cluster) controllers() (voters []launch.Voter) {
	for _, id := range c.controllerIDs() {
		voters = append(voters, launch.Voter{Node: c.Node(id).Node, Address: c.ControllerAddress(id)})
	}
	return voters
}

func (c *Cluster) controllerIDs() []NodeID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.nodes)), func(id NodeID) bool { return c.nodes[id].Address(launch.Controller) == "" })
}

// ControllerAddress returns where nodes reach a controller.
func (c *Cluster) ControllerAddress(id NodeID) string { return c.advertised(id, launch.Controller) }

// quorumSettings tells a node where the controllers are.
func (c *Cluster) quorumSettings() map[string]string {
	var addresses, voters []string
	for _, id := range c.controllerIDs() {
		addresses, voters = append(addresses, c.ControllerAddress(id)), append(voters, fmt.Sprint(id, "@", c.ControllerAddress(id)))
	}
	if c.spec.Dynamic {
		return map[string]string{"controller.quorum.bootstrap.servers": strings.Join(addresses, ",")}
	}
	return map[string]string{"controller.quorum.voters": strings.Join(voters, ",")}
}

// AddVoter asks the active controller, once, to give a controller a vote.
func (c *Cluster) AddVoter(ctx context.Context, active, id NodeID, timeout time.Duration) trace.Reply {
	host, digits, _ := net.SplitHostPort(c.ControllerAddress(id))
	port, _ := strconv.ParseUint(digits, 10, 16)
	request := &kmsg.AddRaftVoterRequest{
		ClusterID: new(c.workspace.ClusterID()), TimeoutMillis: int32(timeout.Milliseconds()), VoterID: id, VoterDirectoryID: c.Node(id).VoterDirectory(),
		Listeners: []kmsg.AddRaftVoterRequestListener{{Name: string(launch.Controller), Host: host, Port: uint16(port)}},
	}
	var response kmsg.AddRaftVoterResponse
	if err := c.call(ctx, c.Node(active).Address(launch.Controller), request, &response, timeout); err != nil {
		return replyTo(scenario.Partition{}, err, "")
	}
	return replyOf(scenario.Partition{}, response.ErrorCode, response.ErrorMessage)
}

// RemoveVoter asks the active controller, once, to take the vote of a controller with this directory.
func (c *Cluster) RemoveVoter(ctx context.Context, active, id NodeID, directory [16]byte, timeout time.Duration) trace.Reply {
	request := &kmsg.RemoveRaftVoterRequest{ClusterID: new(c.workspace.ClusterID()), VoterID: id, VoterDirectoryID: directory}
	var response kmsg.RemoveRaftVoterResponse
	if err := c.call(ctx, c.Node(active).Address(launch.Controller), request, &response, timeout); err != nil {
		return replyTo(scenario.Partition{}, err, "")
	}
	return replyOf(scenario.Partition{}, response.ErrorCode, response.ErrorMessage)
}

// call sends one request to a node's own address. The answer may come a second after the request's timeout.
func (*Cluster) call(ctx context.Context, address string, request kmsg.Request, response kmsg.Response, timeout time.Duration) error {
	conn, err := wire.Dial(ctx, address, adminClient, timeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Call(request, response, timeout+time.Second)
}
