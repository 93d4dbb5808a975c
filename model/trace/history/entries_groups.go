package history

// Member is a member of a group. The id is empty for a client that is none, or is yet to be given one.
type Member struct {
	Group string `json:"group"`
	ID    string `json:"member,omitempty"`
}

// LookedUp is a request for a group's offsets.
type LookedUp struct {
	Stamp
	Group string `json:"group"`
}

// Joining is a JoinGroup request.
type Joining struct {
	Stamp
	Member
}

// Joined is a consumer's successful answer to one. It has no leader if the coordinator assigns the partitions, as under KIP-848.
type Joined struct {
	Stamp
	Member
	Generation int32  `json:"generation"`
	Leader     string `json:"leader,omitempty"`
}

// Synced is the partitions that a member of the classic protocol is given. Instance is the id of a static member.
type Synced struct {
	Stamp
	Member
	Instance   string  `json:"instance,omitempty"`
	Generation int32   `json:"generation"`
	Places     []Place `json:"places"`
}

// Beat is a member's heartbeat under KIP-848. Holds is nil if it has not changed.
type Beat struct {
	Stamp
	Member
	Epoch int32   `json:"epoch"`
	Holds []Place `json:"holds,omitzero"`
}

// Assigned is the successful answer to a heartbeat. Places is nil if the assignment has not changed.
type Assigned struct {
	Stamp
	Member
	Epoch  int32   `json:"epoch"`
	Places []Place `json:"places,omitzero"`
}

// Committing is one partition's offset in an OffsetCommit request, or with a transactional id in a TxnOffsetCommit request.
type Committing struct {
	Stamp
	Member
	Place
	Offset        int64   `json:"offset"`
	Generation    int32   `json:"generation"`
	Transactional string  `json:"transactional,omitempty"`
	Session       Session `json:"session,omitzero"`
}

// Deleting is a request to delete a group's offset in one partition, or with no place the whole group.
type Deleting struct {
	Stamp
	Group string `json:"group"`
	Place Place  `json:"place,omitzero"`
}
