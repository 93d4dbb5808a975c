package main

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"highwater/model/scenario"
)

func TestImportWritesAScenario(t *testing.T) {
	properties := fileWith(t, t.TempDir(), "server.properties", "node.id=5\nbroker.rack=a\nreplica.lag.time.max.ms=60000\nssl.key.password=hunter2\n")
	out := filepath.Join(t.TempDir(), "mine.yaml")
	page, err := ask("import", describeMoving, "-", properties, "--racks", "a=6", "b=7,8", "--out", out)
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.ReadFile(out)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(s.Name, s.Cluster.Brokers, s.Cluster.DefaultTimers, s.Cluster.Config, s.Topics[0].Assignment, s.Topics[0].Config)
	if want := "mine [{5 a} {6 a} {7 b} {8 b}] true map[replica.lag.time.max.ms:60000] [[6 7 5] [7 6 5] [6 5 7] [5 7 6]] map[min.insync.replicas:2]\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	for _, text := range []string{page, s.Source} {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "ssl.key.password") || !strings.Contains(text, "cleanup.policy") {
			t.Errorf("dropped settings are listed by name only:\n%s", text)
		}
	}
	wantNarrow(t, strings.ReplaceAll(page, out, ""), 30)
}

func TestImportSaysWhatItRead(t *testing.T) {
	imported := askJSON[importedJSON](t, "import", describeMoving, "-")
	if topic := imported.ByTopic["m"]; topic.ReplicationFactor != 3 || len(topic.Config) != 4 || topic.Config["cleanup.policy"] != "compact,delete" {
		t.Errorf("got %+v", topic)
	}
	if plain, _ := ask("import", describeMoving, "-"); plain != imported.Scenario || len(imported.Unwritable) != 1 {
		t.Errorf("got %+v", imported)
	}
}

func TestImportOfAClusterThatHangsUpIsInconclusive(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	if _, err := ask("import", "", "--bootstrap", listener.Addr().String()); codeOf(err) != 4 {
		t.Errorf("exit %d, %v", codeOf(err), err)
	}
}
