package harm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"highwater/internal/text"
	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// position is a group in one partition.
type position struct {
	group     string
	partition scenario.Partition
}

// A reset is a commit of the page's that no member of the group has made.
type reset struct {
	by trace.Act
	// from is where the group was, or scenario.NoOffset, and read how far it had read.
	from, read, to int64
}

// checkOffsets finds the groups that the page has moved past records. One that it moves back in time has missed nothing.
func (w *walk) checkOffsets() {
	if len(w.trace.History.Looks) == 0 {
		return
	}
	look := w.trace.History.Looks[len(w.trace.History.Looks)-1]
	commits := ledger.Read(w.trace.History.Entries[:look.Entries], nil, look.Topics).Commits
	read, starts, resets := map[position]int64{}, map[scenario.Partition]int64{}, map[position]reset{}
	for number, step := range w.trace.Steps {
		during := sort.Search(len(commits), func(i int) bool { return commits[i].At > step.To })
		for _, c := range commits[:during] {
			at := position{c.Group, c.Partition}
			_, acknowledged := c.Acknowledged()
			by, ours := w.acts[number]
			switch r, again := resets[at]; {
			case !acknowledged:
			case !ours || c.ID != "" || c.Transactional != "":
				read[at] = max(read[at], c.Offset)
			case again:
				resets[at] = reset{by, r.from, max(r.read, read[at]), c.Offset}
			default:
				resets[at] = firstReset(at, read, starts[c.Partition], by, c.Offset)
			}
		}
		commits = commits[during:]
		for p, seen := range step.Probe.ByPartition() {
			for _, replica := range seen.Replicas {
				starts[p] = max(starts[p], cmp.Or(replica.Answer, &trace.ReplicaAnswer{}).Start)
			}
		}
		for _, group := range cmp.Or(step.Probe, &trace.Probe{}).Groups {
			for _, committed := range group.Offsets {
				at := position{group.Name, committed.Partition}
				if _, moved := resets[at]; !moved {
					read[at] = max(read[at], committed.Offset)
				}
			}
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(resets), func(a, b position) int {
		return cmp.Or(cmp.Compare(a.group, b.group), trace.ComparePartitions(a.partition, b.partition))
	}) {
		w.reportReset(at, resets[at])
	}
}

// firstReset lets a new group take over from any other, as when one is renamed.
func firstReset(at position, read map[position]int64, start int64, by trace.Act, to int64) reset {
	if from, known := read[at]; known {
		return reset{by, from, max(from, start), to}
	}
	for other, offset := range read {
		if other.partition == at.partition && other.group != scenario.BackgroundGroup {
			start = max(start, offset)
		}
	}
	return reset{by, scenario.NoOffset, start, to}
}

func (w *walk) reportReset(at position, r reset) {
	moved := fmt.Sprintf("Group %s is moved from offset %d to %d in %s", at.group, r.from, r.to, at.partition)
	if r.from == scenario.NoOffset {
		moved = fmt.Sprintf("Group %s is given the offset %d in %s", at.group, r.to, at.partition)
	}
	if r.from != r.to {
		w.page.Changed = append(w.page.Changed, moved+".")
	}
	if r.to > r.read {
		f := finding{
			scenario.HarmOffsets, "moved a group past records that it never read", "Check before that line that the lag is 0, or else reset to an offset that it has reached:",
			tool("kafka-consumer-groups") + "--describe --group " + text.ShellQuote(at.group),
		}
		w.report(r.by, f, "%s, past %s.", moved, text.Count(r.to-r.read, "unread record"))
	}
}
