package scenario

import "fmt"

// DeleteRecords asks each selected partition's leader to move the log's start.
type DeleteRecords struct {
	Selection
	Before int64
	// Timeout is the request's own. If it is zero, Timers.ProduceTimeout applies.
	Timeout Duration
}

// Verb implements Action.
func (DeleteRecords) Verb() string { return "delete_records" }

var deleteRecordsVerb = verb{
	key:  may("delete_records", object(deleteRecordsForm), "Deletes the records before an offset."),
	read: stepReader.deleteRecords, types: []knownAction{DeleteRecords{}}, result: requestResult, beside: belongsToVerb,
	is: Asks | PerPartition | AimsAtNode | Waits, usage: Usage{Key: "before"},
}

var deleteRecordsForm = newForm("delete_records", "{topic: orders, partition: 0, before: 3}",
	must("before", aCount, "The offset at which the log is to start."),
	topicKey, partitionKey, timeoutKey,
)

func (s stepReader) deleteRecords(n *node) Action {
	f := n.fields(deleteRecordsForm)
	d := DeleteRecords{s.selection(f, []int32{0}), f.get("before").count(), optional(f.get("timeout"), (*node).timeout, Duration{})}
	refuseInternal(f.Position, d.Topic)
	return d
}

func (d DeleteRecords) write(r writer) *written {
	return r.putSelection(mapping(), d.Selection, []int32{0}).put("before", bare(d.Before)).putDuration("timeout", d.Timeout)
}

func (d DeleteRecords) describe() string {
	return fmt.Sprintf("delete the records of %s before offset %d", d.Selection, d.Before)
}

func (d DeleteRecords) traits() traits { return traits{covers: &d.Selection} }
