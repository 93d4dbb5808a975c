package scenario

import "fmt"

// ReplicaFile is a kind of file in a replica's folder: its name, or the ending that each segment's has.
type ReplicaFile string

// The files that a step can damage.
const (
	TopicIDFile      ReplicaFile = "partition.metadata"
	LeaderEpochsFile ReplicaFile = "leader-epoch-checkpoint"
	OffsetIndexFile  ReplicaFile = "index"
	TimeIndexFile    ReplicaFile = "timeindex"
	AbortIndexFile   ReplicaFile = "txnindex"
	ProducersFile    ReplicaFile = "snapshot"
)

var replicaFiles = []ReplicaFile{TopicIDFile, LeaderEpochsFile, OffsetIndexFile, TimeIndexFile, AbortIndexFile, ProducersFile}

// FileFault is what becomes of a file.
type FileFault string

// The faults. A garbled file keeps its length.
const (
	DeleteFile FileFault = "delete"
	EmptyFile  FileFault = "empty"
	GarbleFile FileFault = "garble"
)

// Damage spoils one file of a replica whose broker is down. Of a kind that has several, it takes the newest.
type Damage struct {
	Broker    Targets
	Partition Partition
	File      ReplicaFile
	How       FileFault
}

// Verb implements Action.
func (Damage) Verb() string { return "damage" }

var damageVerb = verb{
	key:  may("damage", object(damageForm), "Spoils one file of a replica whose broker is down."),
	read: stepReader.damage, types: []knownAction{Damage{}}, result: noResult, beside: belongsToVerb, usage: Usage{Key: "broker"},
}

var damageForm = newForm("damage", "{broker: 2, file: partition.metadata}",
	must("broker", aTarget, "The broker."),
	topicKey,
	may("partition", aCount, "The partition. Default: 0."),
	must("file", words(spellings(replicaFiles)...), "The file's name, or the ending of the newest such file."),
	may("how", words("delete", "empty", "garble"), "What becomes of it. Default: delete."),
)

func (s stepReader) damage(n *node) Action {
	f := n.fields(damageForm)
	d := Damage{
		Partition: s.onePartition(f),
		File:      choice(f.get("file"), replicaFiles...),
		How:       optional(f.get("how"), func(n *node) FileFault { return choice(n, DeleteFile, EmptyFile, GarbleFile) }, DeleteFile),
	}
	d.Broker = s.oneBroker(f.get("broker"), d.Partition.selection())
	s.checkSignal(Wipe, "damage a file of", d.Broker)
	return d
}

func (d Damage) write(writer) *written {
	return mapping().put("broker", writeTargets(d.Broker)).putText("topic", d.Partition.Topic).put("partition", bare(d.Partition.Index)).
		put("file", bare(d.File)).putIf(d.How != DeleteFile, "how", bare(d.How))
}

func (d Damage) describe() string {
	return fmt.Sprintf("%s the %s file of %s on %s", d.How, d.File, d.Partition, d.Broker)
}

func (d Damage) traits() traits {
	return traits{targets: d.Broker, covers: new(d.Partition.selection())}
}
