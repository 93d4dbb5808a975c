package wire

import (
	"testing"

	"highwater/model/scenario"
)

func TestResultOf(t *testing.T) {
	for code, want := range map[int16]scenario.Result{
		0: "ok", -1: "UNKNOWN_SERVER_ERROR", 6: "NOT_LEADER_OR_FOLLOWER", 20: "NOT_ENOUGH_REPLICAS_AFTER_APPEND", 999: "ERROR_999",
	} {
		if got := ResultOf(code); got != want {
			t.Errorf("code %d is %s, want %s", code, got, want)
		}
	}
}
