package text

import "testing"

func TestClipCountsCharactersAndItsOwnMark(t *testing.T) {
	for whole, want := range map[string]string{"": "", "äö": "äö", "äöü": "äöü", "äöüß": "äö…"} {
		if got := Clip(whole, 3); got != want {
			t.Errorf("Clip(%q, 3) = %q, want %q", whole, got, want)
		}
	}
}
