package load

import (
	"io"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (m *membership) fail(request kmsg.Key, err error) {
	m.OnBrokerWrite(kgo.BrokerMetadata{}, int16(request), 0, time.Millisecond, time.Millisecond, nil)
	m.OnBrokerWrite(kgo.BrokerMetadata{}, int16(kmsg.Metadata), 0, time.Millisecond, time.Millisecond, nil)
	m.OnGroupManageError(err)
}

func TestAGroupKeepsKafkasReasonUntilItJoins(t *testing.T) {
	var m membership
	for range 2 * firmRefusals {
		m.fail(kmsg.FindCoordinator, kerr.CoordinatorNotAvailable)
		m.fail(kmsg.JoinGroup, kerr.NotCoordinator)
		m.fail(kmsg.JoinGroup, kerr.CoordinatorLoadInProgress)
	}
	if _, refused := m.state(); refused {
		t.Error("a coordinator that is starting up counts as a refusal")
	}

	for range firmRefusals {
		m.fail(kmsg.SyncGroup, kerr.CoordinatorNotAvailable)
	}
	m.fail(kmsg.JoinGroup, io.EOF)
	if _, refused := m.state(); !refused || m.reason() != "Kafka answered SyncGroup with COORDINATOR_NOT_AVAILABLE" {
		t.Errorf("refused %v, because %q", refused, m.reason())
	}

	m.onAssigned(t.Context(), nil, nil)
	m.fail(kmsg.JoinGroup, io.EOF)
	if joined, refused := m.state(); !joined || refused || m.reason() != "" {
		t.Errorf("joined %v, refused %v, because %q", joined, refused, m.reason())
	}
}
