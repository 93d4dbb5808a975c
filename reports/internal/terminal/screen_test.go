package terminal

import (
	"strings"
	"testing"

	"highwater/model/verdict"
)

func play(terminal bool) string {
	var out strings.Builder
	s := newScreen(&out, terminal)
	s.Progress("starting")
	s.Progress("starting")
	s.Step(verdict.Step{Number: 1, Text: "kill 3", Agreement: verdict.Agrees})
	return out.String()
}

func TestStatusAndColour(t *testing.T) {
	for name, c := range map[string]struct {
		terminal      bool
		term, noColor string
		want          string
	}{
		"a pipe":          {false, "xterm", "", "starting\n✓  1 kill 3\n"},
		"a dumb terminal": {true, "dumb", "", "starting\n✓  1 kill 3\n"},
		"NO_COLOR":        {true, "xterm", "1", "\r\x1b[Kstarting\r\x1b[K✓  1 kill 3\n"},
		"a terminal":      {true, "xterm", "", "\r\x1b[Kstarting\r\x1b[K\x1b[32m✓\x1b[m  1 kill 3\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TERM", c.term)
			t.Setenv("NO_COLOR", c.noColor)
			if got := play(c.terminal); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestALongWordBreaksAtAnUnderscoreIfItHasOne(t *testing.T) {
	if got := strings.Join(fold("NOT_LEADER_OR_FOLLOWER abcdefghijklmnopqrstuvwxyz", 19), "|"); got != "NOT_LEADER_OR_|FOLLOWER|abcdefghijklmnopqrs|tuvwxyz" {
		t.Error(got)
	}
}
