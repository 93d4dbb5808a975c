package observer

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
)

// Greet reports whether the node at an address answers requests, and whether it has loaded the metadata log.
// A node names the epoch of its features only once its loader has caught up with the quorum (FeaturesPublisher).
func Greet(ctx context.Context, address string) (answers, loaded bool) {
	const firstWithFeatures = 3
	conn, err := wire.Dial(ctx, address, clientID, controllerPatience)
	if err != nil {
		return false, false
	}
	defer conn.Close()
	request := &kmsg.ApiVersionsRequest{Version: firstWithFeatures, ClientSoftwareName: "highwater", ClientSoftwareVersion: "1"}
	response := kmsg.NewPtrApiVersionsResponse()
	if err := conn.Call(request, plainHeader{response}, controllerPatience); err != nil || response.ErrorCode != 0 {
		return false, false
	}
	return true, response.FinalizedFeaturesEpoch >= 0
}

// plainHeader is an answer to ApiVersions, whose header has no tagged fields in any version (KIP-511).
type plainHeader struct{ *kmsg.ApiVersionsResponse }

func (plainHeader) IsFlexible() bool { return false }
