package power

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const batchBytes = 100

// segment writes a log of batches of two records, of which the n-th was made n seconds after the epoch.
func segment(t *testing.T, base int64, batches int) (folder, path string) {
	t.Helper()
	folder = filepath.Join(t.TempDir(), "orders-0")
	var data []byte
	for i := range batches {
		b := make([]byte, batchBytes)
		binary.BigEndian.PutUint64(b, uint64(base)+2*uint64(i))
		binary.BigEndian.PutUint32(b[lengthAt:], batchBytes-lengthFrom)
		binary.BigEndian.PutUint32(b[lastOffsetDeltaAt:], 1)
		binary.BigEndian.PutUint64(b[maxTimestampAt:], uint64(epoch.Add(time.Duration(i)*time.Second).UnixMilli()))
		data = append(data, b...)
	}
	path = filepath.Join(folder, fmt.Sprintf("%020d.log", base))
	NewWithT(t).Expect(errors.Join(os.Mkdir(folder, 0o755), os.WriteFile(path, data, 0o644))).To(Succeed())
	return folder, path
}

func line(second int, thread, message string) string {
	return fmt.Sprintf("[2026-01-01 00:00:%02d,500] [%s] %s\n", second, thread, message)
}

func TestACutKeepsWhatTheAccountSaysIsSynced(t *testing.T) {
	const prefix = "[UnifiedLog partition=orders-0, dir=/a b] "
	flush := line(0, "t1", prefix+"Flushing log up to offset 4 (exclusive) with recovery point 4")
	begin := line(0, "t1", "Beginning execution of scheduled task 'kafka-log-flusher'.")
	copying := line(1, "t2", "Created log for partition orders-0 in /c d/orders-0.1f-future with properties {}")
	copySynced := line(1, "t2", "[UnifiedLog partition=orders-0, dir=/c d] Flushing log up to offset 6 (exclusive)")
	moved := line(2, "t2", "The current replica is successfully replaced with the future replica for orders-0")
	for name, c := range map[string]struct {
		account    string
		keep       scenario.Keep
		kept, size int64
	}{
		"nothing synced":       {"", scenario.KeepNone, 0, 0},
		"all kept":             {"", scenario.KeepAll, 8, 400},
		"a flush":              {flush, scenario.KeepNone, 4, 200},
		"torn":                 {flush, scenario.KeepTorn, 4, 250},
		"another log's flush":  {strings.Replace(flush, "orders-0", "orders-1", 1), scenario.KeepNone, 0, 0},
		"a truncation since":   {flush + line(1, "t2", prefix+"Truncating to offset 2"), scenario.KeepNone, 2, 100},
		"a log made anew":      {flush + line(1, "t2", "Created log for partition orders-0 in /a b/orders-0"), scenario.KeepNone, 0, 0},
		"a move under way":     {flush + copying + copySynced, scenario.KeepNone, 4, 200},
		"a move":               {flush + copying + moved, scenario.KeepNone, 0, 0},
		"a move, synced":       {flush + copying + copySynced + moved, scenario.KeepNone, 6, 300},
		"a timed sync":         {begin + flush + line(2, "t1", "Completed execution of scheduled task 'kafka-log-flusher'."), scenario.KeepNone, 6, 300},
		"a timed sync, cut":    {begin + flush, scenario.KeepNone, 8, 400},
		"another thread's":     {strings.Replace(begin, "t1", "t2", 1) + flush, scenario.KeepNone, 4, 200},
		"lines of a backtrace": {"\tat kafka.log\n" + flush, scenario.KeepNone, 4, 200},
	} {
		t.Run(name, func(t *testing.T) {
			g, syncs := NewWithT(t), Syncs{}
			folder, path := segment(t, 0, 4)
			g.Expect(syncs.Read(strings.NewReader(c.account))).To(Succeed())
			cut, err := syncs.Cut(folder, c.keep)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect([]int64{cut.End, cut.Kept, cut.Dropped}).To(Equal([]int64{8, c.kept, 400 - c.size}))
			g.Expect(os.ReadFile(path)).To(HaveLen(int(c.size)))

			again, err := syncs.Cut(folder, scenario.KeepNone)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(again.Dropped).To(BeZero(), "what survives a cut is on the disk")
		})
	}
}

func TestOnlyTheLastSegmentIsCut(t *testing.T) {
	g := NewWithT(t)
	folder, _ := segment(t, 10, 2)
	rolled := filepath.Join(folder, "00000000000000000000.log")
	g.Expect(os.WriteFile(rolled, []byte("rolled"), 0o644)).To(Succeed())
	g.Expect(Syncs{}.Cut(folder, scenario.KeepNone)).To(Equal(trace.LogCut{Base: 10, Synced: 10, End: 14, Kept: 10, Dropped: 200}))
	g.Expect(os.ReadFile(rolled)).To(HaveLen(6))
}
