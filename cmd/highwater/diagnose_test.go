package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const evictionLog = `[2026-05-01 02:00:00,000] INFO [Partition a-1-0 broker=1] Shrinking ISR from 1,2 to 1. Leader: (highWatermark: 1, endOffset: 2).
[2026-05-01 02:00:00,020] INFO [Partition a-1-0 broker=1] ISR updated to 1 (under-min-isr) and version updated to 1
[2026-05-01 02:00:03,270] INFO [Partition a-1-0 broker=1] ISR updated to 1,2  and version updated to 2
`

func TestDiagnoseReadsAFolder(t *testing.T) {
	type answer struct {
		Partitions map[string]struct{ Shrinks, Expansions, Refused *int }
	}
	p := askJSON[answer](t, "diagnose", "", filepath.Dir(fileWith(t, t.TempDir(), "server.log.2026-05-01-02", evictionLog))).Partitions["a-1-0"]
	if *p.Shrinks != 1 || *p.Expansions != 1 || *p.Refused != 0 {
		t.Errorf("got %d, %d, %d", *p.Shrinks, *p.Expansions, *p.Refused)
	}
}

func TestDiagnoseStaysShort(t *testing.T) {
	var log strings.Builder
	for p := range 500 {
		log.WriteString(strings.ReplaceAll(evictionLog, "a-1-0", fmt.Sprint("a.topic.with.a.rather.long.name-", p)))
	}
	page, err := ask("diagnose", log.String(), "-")
	if err != nil || !strings.Contains(page, "1x, 3.250 s") || !strings.Contains(page, "Transient lag: broker 2") {
		t.Errorf("got %v\n%s", err, page)
	}
	wantNarrow(t, page, 45)
}
