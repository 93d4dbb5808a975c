package text

import (
	"strings"
	"testing"
)

func TestCleanKeepsLineNumbers(t *testing.T) {
	for saved, want := range map[string]string{
		"\uFEFFa\r\nb\r\n":                    "a\nb\n",
		"\xff\xfea\x00\r\x00\n\x00":           "a\n",
		"[me@host dir]$ cat a\na\n$ \n":       "\na\n\n",
		"(env) me@mac dir % cat a\na":         "\na",
		"  ~~~yaml\n  a\n  ~~~":               "\n  a\n",
		"a: |\n  $ ls\n  ```\n":               "a: |\n  $ ls\n  ```\n",
		"%YAML 1.2\ntitle: me@host:~$ is one": "%YAML 1.2\ntitle: me@host:~$ is one",
	} {
		if got := Unwrap(decoded(t, strings.NewReader(saved))); got != want {
			t.Errorf("Clean(%q) = %q, want %q", saved, got, want)
		}
	}
}

func TestClosest(t *testing.T) {
	for word, want := range map[string]string{"kil": "kill", "SOTP": "stop", "stary": "start", "explode": "", "x": "", "": ""} {
		if got := Closest(word, []string{"kill", "stop", "start", "y"}); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}
