package diagnosis

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"highwater/harness/operator/internal/brokerlog"
	"highwater/model/scenario"
)

// The lines here follow Kafka's format strings. Logs of real brokers are in harness/operator/testdata.

var midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func line(second float64, format string, args ...any) string {
	at := midnight.Add(time.Duration(second * float64(time.Second)))
	return fmt.Sprintf("[%s] INFO %s (kafka.Logger)\n", at.Format("2006-01-02 15:04:05,000"), fmt.Sprintf(format, args...))
}

const name = "web-7-hits-12"

func propose(second float64, from, to string) string {
	return line(second, "[Partition %s broker=5] Shrinking ISR from %s to %s. Leader: (highWatermark: 1, endOffset: 2).", name, from, to)
}

func commit(second float64, isr, mark string, epoch int) string {
	return line(second, "[Partition %s broker=5] ISR updated to %s %s and version updated to %d", name, isr, mark, epoch)
}

func refuse(second float64, isr string) string {
	return line(second, "[ReplicaManager broker=5] Error processing append operation on partition %s", name) +
		"org.apache.kafka.common.errors.NotEnoughReplicasException: The size of the current ISR " + isr +
		" is insufficient to satisfy the min.isr requirement of 2 for partition " + name + "\n"
}

func leads(second float64, isr string, epoch int) string {
	return line(second, "[Broker id=5] Skipped the become-leader state change for %s with topic id Some(x) and partition state "+
		"State(partitionEpoch=%d, x=1) since it is already the leader with leader epoch 0. Current high watermark 3, ISR [%s], adding replicas []", name, epoch, isr)
}

const under = "(under-min-isr)"

var churn = []string{
	propose(1, "5,6,7", "5,6"), commit(2, "5,6", "", 31), commit(9, "5,6,7", "", 32),
	propose(20, "5,6,7", "5,6"), commit(21, "5,6", "", 33), commit(29, "5,6,7", "", 34),
	propose(39, "5,6,7", "5"), commit(40, "5", under, 35), refuse(41, "Set(5)"), commit(48.5, "5,6", "", 36), commit(50, "5,6,7", "", 37),
	line(51, "[Partition web-7-hits-3 broker=5] ISR updated to 5,6,7  and version updated to 4"),
}

func diagnose(minISR int, texts ...string) (*Report, error) {
	var logs []*brokerlog.Log
	for i, text := range texts {
		log, err := brokerlog.Open(fmt.Sprint("log", i), strings.NewReader(text))
		if err != nil {
			return nil, err
		}
		logs = append(logs, log)
	}
	return Diagnose(context.Background(), logs, minISR)
}

func mustDiagnose(t *testing.T, texts ...string) *Report {
	t.Helper()
	r, err := diagnose(0, texts...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func causeIDs(r *Report) string {
	var ids []string
	for _, cause := range r.Causes {
		ids = append(ids, cause.ID)
	}
	return strings.Join(ids, " ")
}

var churned = Partition{
	Shrinks: 3, LagShrinks: 3, Expansions: 4, Refused: 1, Removed: map[scenario.NodeID]int{6: 1, 7: 3},
	UnderMinISR: &Spells{Count: 1, Seconds: 8.5, LongestSeconds: 8.5},
}

func TestChurn(t *testing.T) {
	r := mustDiagnose(t, strings.Join(churn, ""))
	if other := r.Partitions["web-7-hits-3"]; other.Shrinks != 0 || other.Expansions != 1 {
		t.Errorf("an update with no shrink line before it is an expansion, got %+v", other)
	}
	if !slices.Equal(r.Flapping, []scenario.NodeID{7}) || causeIDs(r) != "transient_lag" {
		t.Errorf("flapping %v, causes %s", r.Flapping, causeIDs(r))
	}
}

func TestFormsOfOneLogAgree(t *testing.T) {
	text := strings.Join(churn, "")
	each := func(pattern, with string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
	old := strings.ReplaceAll(each(` (\(under-min-isr\))? and`, " and"), "Set(5)", "HashSet(5)")
	for form, texts := range map[string][]string{
		"3.5":          {text},
		"4.x":          {strings.ReplaceAll(text, "Set(5)", ": 1")},
		"3.1":          {old},
		"2.8":          {regexp.MustCompile(`version updated to (\d+)`).ReplaceAllString(old, "version updated to [$1]")},
		"2.4":          {regexp.MustCompile(`to ([\d,]+) and version updated to (\d+)`).ReplaceAllString(old, "to [$1] and zkVersion updated to [$2]")},
		"pasted":       {"$ cat server.log\n" + each(` +`, " ")},
		"Compose":      {each(`(?m)^(.)`, "kafka-1  | $1")},
		"docker -t":    {each(`(?m)^(.)`, "2026-03-01T05:30:00.123456789Z $1")},
		"grep -n":      {each(`(?m)^(.)`, "server.log.2026-03-01-00:77:$1")},
		"Strimzi":      {each(`(?m)^\[([^\]]+)\](.*)`, "$1$2 [kafka-scheduler-1]")},
		"JSON":         {each(`(?m)^\[(\S+) (\S+),(\d+)\] INFO (.*)`, `{"message":"$4","@timestamp":"${1}T$2.${3}Z"}`)},
		"rotated":      {strings.Join(churn[7:], ""), strings.Join(churn[:7], "")},
		"given twice":  {text, text},
		"a long line":  {strings.Repeat("x", 300_000) + "\n" + text},
		"state change": {leads(2.5, "5,6", 31) + leads(9, "5,6,7", 32) + leads(21, "5,6", 33) + leads(40.5, "5", 35), text},
	} {
		if diff := cmp.Diff(&churned, mustDiagnose(t, texts...).Partitions[name]); diff != "" {
			t.Errorf("%s: %s", form, diff)
		}
	}
}

func TestOnlyCommittedChangesCount(t *testing.T) {
	for story, test := range map[string]struct {
		log                              string
		shrinks, expansions, uncommitted int
	}{
		"a proposal that fails":        {propose(1, "5,6", "5"), 0, 0, 1},
		"one that is repeated":         {propose(1, "5,6", "5") + propose(2, "5,6", "5") + commit(3, "5", "", 4), 1, 0, 1},
		"commits alone, with no gap":   {commit(1, "5,6,7", "", 4) + commit(2, "5,6", "", 5), 1, 1, 0},
		"a return after two fencings":  {commit(1, "5,6,7", "", 4) + commit(2, "5,6", "", 7), 0, 2, 0},
		"a fencing in state-change":    {leads(1, "5,6,7", 4) + leads(2, "5,6", 5), 1, 0, 0},
		"metadata before the reply":    {propose(1, "5,6", "5") + leads(2, "5", 5), 1, 0, 0},
		"a topic that was made anew":   {commit(1, "5,6", "", 9) + propose(500, "5,6", "5") + commit(501, "5", "", 1), 1, 1, 0},
		"logs joined in a wrong order": {strings.Join(slices.Concat(churn[6:], churn[:6]), ""), 3, 4, 0},
	} {
		p := mustDiagnose(t, test.log).Partitions[name]
		if p.Shrinks != test.shrinks || p.Expansions != test.expansions || p.Uncommitted != test.uncommitted {
			t.Errorf("%s: got %+v", story, p)
		}
	}
}

func TestTimeUnderMinISR(t *testing.T) {
	unmarked := strings.ReplaceAll(propose(1, "5,6", "5")+commit(2, "5", "", 3)+commit(6, "5,6", "", 4), "  and", " and")
	if r := mustDiagnose(t, unmarked); r.Partitions[name].UnderMinISR != nil || !strings.Contains(r.Text(), "--min-isr") {
		t.Errorf("a log that does not tell must say so:\n%s", r.Text())
	}
	if r, _ := diagnose(2, unmarked); r.Partitions[name].UnderMinISR.Seconds != 4 {
		t.Errorf("with min ISR given:\n%s", r.Text())
	}
	open := mustDiagnose(t, refuse(3, ": 1")+line(10, "anything")).Partitions[name].UnderMinISR
	if *open != (Spells{Count: 1, Seconds: 7, LongestSeconds: 7, Open: true}) {
		t.Errorf("a spell that outlasts the log: %+v", open)
	}
}

func TestMinISRAcrossSilentChanges(t *testing.T) {
	alter := func(second float64, minISR int) string {
		return line(second, "Updating topic web-7-hits with new configuration : a.b -> c,min.insync.replicas -> %d", minISR)
	}
	fenced := commit(1, "5,6,7", "", 3) + leads(2, "5,6", 4)
	if got := mustDiagnose(t, fenced).Partitions[name].UnderMinISR; got != nil {
		t.Errorf("nothing tells whether the fencing went under min ISR, got %+v", got)
	}
	if got := mustDiagnose(t, alter(0, 2)+fenced+alter(5, 3)+alter(8, 2)).Partitions[name].UnderMinISR; *got != (Spells{Count: 1, Seconds: 3, LongestSeconds: 3}) {
		t.Errorf("raised and lowered again: %+v", got)
	}
	if r := mustDiagnose(t, alter(0, 2)+leads(1, "5", 0)); len(r.UnderMinISR) > 0 {
		t.Errorf("min ISR is capped for a lone replica:\n%s", r.Text())
	}
}

func TestCauses(t *testing.T) {
	const change = "[QuorumController id=9] UNCLEAN partition change for %s with topic ID x: %s, partitionEpoch: 5 -> 6"
	moved := line(1, change, "moved-0", "replicas: [3, 2, 1] -> [3, 2], isr: [1, 2] -> [2, 3], removingReplicas: [1] -> [], leader: 1 -> 3")
	elected := line(3, change, "lossy-2", "isr: [1] -> [2], leader: 1 -> 2, leaderRecoveryState: RECOVERED -> RECOVERING")
	fenced := line(2, "Fencing broker 1 because its session has timed out.")
	stopped := line(1, "Unfenced broker 1 has requested and been granted a controlled shutdown.")
	for want, log := range map[string]string{
		"":                          moved,
		"unclean_election fencing":  moved + fenced + elected,
		"shutdown":                  stopped + fenced + refuse(3, "Set(5)"),
		"fencing":                   stopped + line(1, "The request from broker 1 to unfence has been granted") + fenced,
		"sustained_lag":             propose(1, "5,6", "5") + commit(2, "5", under, 3),
		"slow_leader sustained_lag": propose(1, "5,6,7", "5") + commit(2, "5", under, 3),
		"truncation":                line(1, "Truncating a-0 to offset 1 below high watermark 4"),
		"disk_failure":              line(1, "Stopping serving replicas in dir /d"),
		"min_isr_unmet":             refuse(1, "Set(5)"),
	} {
		if got := causeIDs(mustDiagnose(t, log)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	r := mustDiagnose(t, moved+fenced+elected)
	if got := fmt.Sprint(r.Unclean, r.Mislabelled, r.Fenced, r.Shrinks); got != "[lossy-2] [moved-0] [1] 0" {
		t.Error(got)
	}
}

func TestWhatCannotBeReadIsSaid(t *testing.T) {
	if _, err := diagnose(0, "Topic: a Partition: 0\n"); err == nil || !strings.Contains(err.Error(), "log0: no line looks like") {
		t.Errorf("got %v", err)
	}
	if text := mustDiagnose(t, churn[0]+churn[1][:80]+"\n").Text(); !strings.Contains(text, "log0:2: an ISR change, an election or a refusal is cut short") {
		t.Error(text)
	}
}

func FuzzDiagnose(f *testing.F) {
	f.Add(strings.Join(churn, ""), leads(2, "5", 31)+line(1, "UNCLEAN partition change for a-0 with topic ID x: isr: [1] -> [2]"))
	f.Fuzz(func(t *testing.T, one, other string) {
		r, err := diagnose(2, one, other)
		if err != nil {
			return
		}
		if _, err := json.Marshal(r); err != nil || r.Text() == "" {
			t.Error(err)
		}
		for _, p := range r.Partitions {
			if p.Uncommitted < 0 || p.UnderMinISR != nil && p.UnderMinISR.Seconds < 0 {
				t.Errorf("%+v", p)
			}
		}
	})
}

func TestNoErrorPassesUnmentioned(t *testing.T) {
	for text, want := range map[string]string{
		"2026-03-02 09:00:01,130 ERROR Shutdown broker because all log dirs in /a have failed (kafka.log.LogManager)\n": "disk_failure",
		line(1, "Started") + "[2026-03-02 09:00:01,130] FATAL Something new (kafka.Kafka$)\n":                           "log0:2: this error is of no kind",
		line(1, "UNCLEAN partition change for a-0 with topic ID x: isr: [] -> [2], leaderRecoveryState: RECOVERED -> RECOVERING, "+
			"lastKnownElr: [2] -> [], partitionEpoch: 3 -> 4"): "last_known_leader",
	} {
		r := mustDiagnose(t, text)
		if said := fmt.Sprint(r.Causes, r.Notes); !strings.Contains(said, want) || strings.Contains(said, "unclean_election") {
			t.Errorf("%q: got %s, want %s", text, said, want)
		}
	}
	if r := mustDiagnose(t, line(1, "The last ERROR was long ago")); strings.Contains(fmt.Sprint(r.Notes), "this error") {
		t.Errorf("a line at the level INFO is taken for an error: %s", r.Notes)
	}
}
