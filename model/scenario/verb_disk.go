package scenario

import "fmt"

// FailDisk makes one log directory of a broker fail.
type FailDisk struct {
	Broker Targets
	// Disk counts from 1. If it is 0, the directory is the one that holds Partition.
	Disk      int
	Partition Partition
}

// Replace gives nodes that are down a blank volume, with new directory ids.
type Replace struct {
	Nodes Targets
	// Disk is the only log directory to replace, counted from 1; 0 for all that the node stores.
	Disk int
}

// Verb implements Action.
func (FailDisk) Verb() string { return "fail_disk" }

// Verb implements Action.
func (Replace) Verb() string { return "replace" }

var (
	failDiskVerb = verb{
		key:  may("fail_disk", object(failDiskForm), "Makes one log directory of a broker fail, and waits until Kafka has noticed."),
		read: stepReader.failDisk, types: []knownAction{FailDisk{}}, result: noResult, beside: belongsToVerb,
		is: Waits, usage: Usage{Key: "broker", Beside: []string{"disk"}},
	}
	replaceVerb = verb{
		key:  may("replace", aTarget, "Gives nodes that are down a blank volume, with new directory ids."),
		read: stepReader.replace, types: []knownAction{Replace{}}, result: noResult, usage: Usage{Beside: []string{"disk"}},
	}
)

var failDiskForm = newForm("fail_disk", "{broker: 3, topic: orders, partition: 0}",
	must("broker", aTarget, "The broker."),
	may("topic", aScalar, "The disk is the one that holds a partition of this topic."),
	may("partition", aCount, "That partition. Default: 0."),
	may("disk", integer(1, maxDisks), "The disk by its number, from 1."),
)

func (r *reader) disk(n *node) int {
	disk := int(n.number(1, maxDisks))
	if disk > r.disks {
		n.fail("a broker has no disk %d, since it has %d: raise cluster.disks", disk, r.disks)
	}
	return disk
}

// onePartition reads the topic and the partition of a verb that takes exactly one.
func (s stepReader) onePartition(f fields) Partition {
	selection := s.selection(f, []int32{0})
	if len(selection.Partitions) != 1 {
		s.own(f, "partition").fail("%s takes one partition: name it by its number", f.form.what)
	}
	return Partition{selection.Topic, selection.Partitions[0]}
}

func (s stepReader) failDisk(n *node) Action {
	f := n.fields(failDiskForm)
	fail := FailDisk{Disk: optional(s.own(f, "disk"), s.disk, 0)}
	named := s.own(f, "topic") != nil || s.own(f, "partition") != nil
	switch {
	case fail.Disk != 0 && named:
		f.fail("fail_disk names its disk by number or by a partition, not both: remove one")
	case fail.Disk == 0 && !named && s.disks == 1:
		fail.Disk = 1
	case fail.Disk == 0:
		fail.Partition = s.onePartition(f)
	}
	if fail.Broker = s.oneBroker(f.get("broker"), fail.Partition.selection()); s.isDown(fail.Broker[0]) {
		f.get("broker").fail("cannot fail a disk of broker %s here, as it is down and would not notice: start it first", fail.Broker)
	}
	return fail
}

func (p Partition) selection() Selection {
	if p.Topic == "" {
		return Selection{}
	}
	return Selection{p.Topic, []int32{p.Index}}
}

func (d FailDisk) write(writer) *written {
	w := mapping().put("broker", writeTargets(d.Broker))
	if d.Disk != 0 {
		return w.put("disk", bare(d.Disk))
	}
	return w.putText("topic", d.Partition.Topic).put("partition", bare(d.Partition.Index))
}

func (d FailDisk) describe() string {
	if d.Disk != 0 {
		return fmt.Sprintf("fail disk %d of %s", d.Disk, d.Broker)
	}
	return fmt.Sprintf("fail the disk of %s that holds %s", d.Broker, d.Partition)
}

func (d FailDisk) traits() traits {
	return traits{targets: d.Broker, covers: new(d.Partition.selection())}
}

// A broker whose last disk fails ends by itself.
func (d FailDisk) track(r *reader) func(Expectation) { //nolint:unparam // It implements tracked.
	r.mayBe(down, d.Broker)
	return nil
}

func (s stepReader) replace(n *node) Action {
	replace := Replace{Nodes: s.targets(n, s.beside), Disk: optional(s.step.get("disk"), s.disk, 0)}
	if replace.Disk != 0 {
		replace.Nodes = s.brokerTargets(n, s.beside)
	}
	s.checkSignal(Wipe, "replace", replace.Nodes)
	return replace
}

func (r Replace) write(writer) *written { return writeTargets(r.Nodes) }

func (r Replace) writeBeside(step *written) { step.putIf(r.Disk != 0, "disk", bare(r.Disk)) }

func (r Replace) describe() string {
	if r.Disk != 0 {
		return fmt.Sprintf("replace disk %d of %s", r.Disk, r.Nodes)
	}
	return "replace the volume of " + r.Nodes.String()
}

func (r Replace) traits() traits { return traits{targets: r.Nodes} }
