package wire

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/model/scenario"
)

// NotLeader is error 6, for which kerr keeps a name that Kafka has dropped.
const NotLeader scenario.Result = "NOT_LEADER_OR_FOLLOWER"

// ResultOf returns ok for error code 0, and otherwise the name that Kafka gives the error.
func ResultOf(code int16) scenario.Result {
	known := kerr.TypedErrorForCode(code)
	switch {
	case known == nil:
		return scenario.ResultOK
	case known == kerr.NotLeaderForPartition:
		return NotLeader
	case known.Code != code:
		return scenario.Result(fmt.Sprintf("ERROR_%d", code))
	}
	return scenario.Result(known.Message)
}
