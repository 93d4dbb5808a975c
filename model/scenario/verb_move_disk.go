package scenario

import "fmt"

// MoveDisk has a broker move its replica of a partition to another of its log directories.
type MoveDisk struct {
	Broker    Targets
	Partition Partition
	// Disk counts from 1. If it is 0, it is the one after the disk that has the replica.
	Disk int
}

// Verb implements Action.
func (MoveDisk) Verb() string { return "move_disk" }

var moveDiskVerb = verb{
	key:  may("move_disk", object(moveDiskForm), "Moves a broker's replica to another of its disks."),
	read: stepReader.moveDisk, types: []knownAction{MoveDisk{}}, result: requestResult, beside: belongsToVerb,
	is: Asks | AimsAtNode, usage: Usage{Key: "broker", Beside: []string{"disk"}},
}

var moveDiskForm = newForm("move_disk", "{broker: 2, topic: orders, partition: 0}",
	must("broker", aTarget, "The broker."),
	topicKey,
	may("partition", aCount, "The partition. Default: 0."),
	may("disk", integer(1, maxDisks), "The disk to move to, from 1. Default: the next after the one that has it."),
)

func (s stepReader) moveDisk(n *node) Action {
	f := n.fields(moveDiskForm)
	if s.disks == 1 {
		f.fail("a broker has only one disk: raise cluster.disks")
	}
	move := MoveDisk{Partition: s.onePartition(f), Disk: optional(s.own(f, "disk"), s.disk, 0)}
	if move.Broker = s.oneBroker(f.get("broker"), move.Partition.selection()); s.isDown(move.Broker[0]) {
		f.get("broker").fail("broker %s cannot move a replica here, as it is down: start it first", move.Broker)
	}
	return move
}

func (m MoveDisk) write(writer) *written {
	return mapping().put("broker", writeTargets(m.Broker)).putText("topic", m.Partition.Topic).put("partition", bare(m.Partition.Index)).
		putIf(m.Disk != 0, "disk", bare(m.Disk))
}

func (m MoveDisk) describe() string {
	if m.Disk == 0 {
		return fmt.Sprintf("move %s to the next disk of %s", m.Partition, m.Broker)
	}
	return fmt.Sprintf("move %s to disk %d of %s", m.Partition, m.Disk, m.Broker)
}

func (m MoveDisk) traits() traits {
	return traits{targets: m.Broker, covers: new(m.Partition.selection())}
}
