package text

import (
	"os/exec"
	"strings"
	"testing"
)

func TestCountsAndLists(t *testing.T) {
	for _, c := range [][2]string{
		{Count(0, "record"), "0 records"},
		{Count(int32(1), "record"), "1 record"},
		{Count(uint64(1234567), "record"), "1,234,567 records"},
		{Number(-123456), "-123,456"},
		{Named("broker", []int{2}), "broker 2"},
		{Named("broker", []int{1, 2, 3, 4, 5, 6, 7, 8}), "brokers 1, 2, 3, 4, 5, 6 and 2 more"},
		{ShellQuote("min.insync.replicas=2"), "min.insync.replicas=2"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTheShellReadsAQuotedWordBack(t *testing.T) {
	for _, word := range []string{"", "a b", "it's", "$(echo x)", "`echo x`", "a\n", "*", "~", "#", `\`, "{a,b}", "é", "a;b"} {
		got, err := exec.Command("sh", "-c", "printf '[%s]' "+ShellQuote(word)+" end").Output()
		if err != nil || string(got) != "["+word+"][end]" {
			t.Errorf("%q came back as %q: %v", word, got, err)
		}
	}
}

func TestPageWrapsUnderItsLabel(t *testing.T) {
	long := strings.Repeat("x", width-6)
	var page Page
	page.Bullets("Nothing", nil, 1)
	page.Bullets("Notes", []string{long + " a b", "left out"}, 1)
	if want := "\nNotes\n  - " + long + " a\n    b\n  and 1 more (--json has all)\n"; page.String() != want {
		t.Errorf("got %q, want %q", page.String(), want)
	}
}
