package load

import (
	"context"
	"errors"
	"testing"
)

func TestLeadersBelieveTheHighestEpoch(t *testing.T) {
	l := followLeaders(t.Context(), "orders", nil)
	l.learn(0, 0, 1, "a")
	first := l.of(0)
	for _, word := range []struct {
		epoch         int32
		address, want string
	}{{1, "a", "a"}, {2, "b", "b"}, {1, "a", "b"}, {2, "", "b"}, {3, "", ""}, {2, "b", ""}, {3, "c", "c"}} {
		l.learn(0, word.epoch, 1, word.address)
		got := ""
		if leader := l.of(0); leader != nil {
			got = leader.address
		}
		if got != word.want || got == "a" && l.of(0) != first {
			t.Fatalf("after %+v the leader is %q", word, got)
		}
	}
	<-first.life.Done()
	if cause := context.Cause(first.life); !errors.Is(cause, errLeaderMoved) {
		t.Errorf("the first tenure ended with %v", cause)
	}
}
