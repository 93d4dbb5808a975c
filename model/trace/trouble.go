package trace

// TroubleKind is a way in which the machine can fail a run.
type TroubleKind string

// The kinds of trouble.
const (
	Stalled     TroubleKind = "stalled"       // Highwater itself was not scheduled
	Starved     TroubleKind = "starved"       // a node fell silent at the relay while the CPU was contended
	OutOfMemory TroubleKind = "out_of_memory" // the kernel killed a node
	PortTaken   TroubleKind = "port_taken"    // a node could not open a port
)

// Trouble is evidence against the machine. Without any, whatever is odd in a run is Kafka's doing.
type Trouble struct {
	Kind TroubleKind `json:"kind"`
	Interval
	// Detail says what was measured, as a clause: "broker 2 sent no heartbeat for 1.4 s while it waited for a CPU".
	Detail string `json:"detail"`
}
