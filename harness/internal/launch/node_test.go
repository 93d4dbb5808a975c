package launch

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/magiconair/properties"

	"highwater/harness/internal/launch/distribution"
)

func TestPropertiesReadBackAsWritten(t *testing.T) {
	want := map[string]string{
		"plain": "a,b=c:d", "path": `C:\new\table\`, "lines": "one\nnode.id=7\r\n", "padded": "  x ", "accent": "zoné 東",
		"empty": "", "#not a comment": "!", "odd=key:": "${HOME}",
	}
	path := filepath.Join(t.TempDir(), propertiesName)
	must(t, WriteProperties(path, want))
	got, err := (&properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}).LoadFile(path)
	must(t, err)
	if !maps.Equal(got.Map(), want) {
		t.Errorf("got %q, want %q", got.Map(), want)
	}
	if got := escape("🙂", ""); got != `\ud83d\ude42` {
		t.Errorf("got %s, want a surrogate pair", got)
	}
}

func TestEveryOwnPropertyIsReserved(t *testing.T) {
	for key := range ownProperties(NodeSpec{ID: 1, Broker: true, Controller: true}, "/node", nil) {
		if !isReserved(key) {
			t.Errorf("a Boot could replace %s", key)
		}
	}
}

func TestAPortIsReservedWhileNothingListens(t *testing.T) {
	first, err := reservePort()
	must(t, err)
	defer first.reservation.Close()
	if low, high := ephemeralRange(); (low > firstPort || high < lastPort) && low <= first.number && first.number <= high {
		t.Errorf("port %d is ephemeral", first.number)
	}
	if _, err := tryPort(first.number); err == nil {
		t.Error("a reserved port was given out again")
	}
	listener, err := net.Listen("tcp4", first.address())
	must(t, err)
	defer listener.Close()
	must(t, first.reservation.Close())
	if _, err := tryPort(first.number); err == nil {
		t.Error("a port with a listener was given out")
	}
}

func TestSegmentsAreASnapshotInOffsetOrder(t *testing.T) {
	n := &Node{dir: t.TempDir()}
	dir := filepath.Join(n.dir, dataName, "my-topic-1")
	writeTree(t, dir, map[string]string{
		"00000000000000000100.log": "C", "00000000000000000000.log": "A", "00000000000000000020.log": "B",
		"00000000000000000000.index": "x", "00000000000000000010.log.deleted": "x",
	})
	segments, err := n.Segments(t.Context(), "my-topic", 1)
	must(t, err)
	defer segments.Close()
	must(t, os.Remove(filepath.Join(dir, "00000000000000000020.log")))
	writeTree(t, dir, map[string]string{"00000000000000000100.log": "CD"})
	if got, err := io.ReadAll(segments); string(got) != "ABC" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, topic := range []string{"my", "../data/my-topic"} {
		if _, err := n.Segments(t.Context(), topic, 1); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("topic %s: got %v", topic, err)
		}
	}
}

func TestWipeKeepsIdentityAndMetadata(t *testing.T) {
	n := &Node{dir: t.TempDir()}
	data := filepath.Join(n.dir, dataName)
	writeTree(t, data, map[string]string{
		metaName: "", "__cluster_metadata-0/0.log": "",
		"orders-0/0.log": "", "__consumer_offsets-0/0.log": "", ".kafka_cleanshutdown": "", "replication-offset-checkpoint": "",
	})
	must(t, n.Wipe(t.Context()))
	left, err := fs.Glob(os.DirFS(data), "*")
	if want := []string{"__cluster_metadata-0", metaName}; err != nil || !slices.Equal(left, want) {
		t.Errorf("left %q (%v), want %q", left, err, want)
	}
}

func TestELRIsFormattedOnlyAgainstTheDefault(t *testing.T) {
	for _, test := range []struct {
		version string
		elr     *bool
		want    string
	}{
		{"3.9.2", new(false), ""},
		{"4.0.2", nil, ""},
		{"4.0.2", new(true), "--feature eligible.leader.replicas.version=1"},
		{"4.1.2", new(true), ""},
		{"4.1.2", new(false), "--feature eligible.leader.replicas.version=0"},
	} {
		v, err := distribution.ParseVersion(test.version)
		must(t, err)
		if got, err := featureArguments(v, test.elr); err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, %v; want %q", test.version, got, err, test.want)
		}
	}
	_, err := featureArguments(distribution.Version{Major: 3, Minor: 9}, new(true))
	wantError(t, err, "use 4.0 or later")
}
