package audit

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/internal/check/inputs"
	"highwater/model/internal/check/permit"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// explanation is a finding without its count. It has no guarantee for abandoned records.
type explanation struct {
	guarantee scenario.Guarantee
	step      int
	topic     string
	// cause goes on from a count of records, and has %s for "was" or "were".
	cause, cure string
}

// explain words what a client's records have come to harm by, with the setting of its library that prevents it.
func (c *Checker) explain(client trace.Client, breaches []breach) verdict.Client {
	judged := verdict.Client{Client: client, Notes: blindSpots(client)}
	judged.Runs, judged.Flaws, judged.Series = nil, nil, nil
	var order []explanation
	counts := map[explanation]int64{}
	for _, b := range breaches {
		e := c.explainBreach(b, client)
		if counts[e] == 0 {
			order = append(order, e)
		}
		counts[e] += b.Records
	}
	for _, e := range order {
		were, unit := "were", verdict.Violation{Guarantee: e.guarantee}.Unit()
		if counts[e] == 1 {
			were = "was"
		}
		judged.Findings = append(judged.Findings, verdict.Finding{
			Kind: cmp.Or(verdict.KindOf(e.guarantee), verdict.Abandoned), Records: counts[e], Topic: e.topic, Step: e.step,
			Cause: text.Count(counts[e], unit) + " " + fmt.Sprintf(e.cause, were) + ".", Cure: e.cure,
		})
	}
	slices.SortStableFunc(judged.Findings, func(a, b verdict.Finding) int { return a.Step - b.Step })
	return judged
}

// causes words the kinds of breach that need nothing more.
var causes = map[trace.RunKind]string{
	trace.UnrefusedRun:  "%s stored, although the broker had refused to",
	trace.VanishedRun:   "that it had fetched %s gone from the log afterwards",
	trace.UnaskedRun:    "%s committed, although it never asked to commit that transaction",
	trace.RolledBackRun: "%s aborted, although it was told that the transaction had committed",
	trace.TornRun:       "%s aborted, while others of the same transaction were committed",
	trace.HangingRun:    "%s left in an open transaction that no coordinator will end",
	trace.DirtyRun:      "%s given to it as committed, without being so",
	trace.UnfilteredRun: "of aborted transactions %s fetched as committed by kafka-go, which ignores the broker's list of those",
	trace.GoneCommitRun: "that had been acknowledged %s gone afterwards",
	trace.SharedRun:     "%s given to two members of its group at once",
	trace.StaleRun:      "%s committed by a member whose generation had ended",
}

func (c *Checker) explainBreach(b breach, client trace.Client) explanation {
	e := explanation{guarantee: permit.Guarantee(b.Kind), step: c.StepAt(b.To), topic: b.Topic, cause: causes[b.Kind]}
	sent := *cmp.Or(b.Sent, &trace.Sending{Via: scenario.NoLeader, Acks: scenario.AcksAll, Ended: b.To})
	cures := curesFor(cmp.Or(sent.Library, client.Library), sent.Framework)
	late := b.Kind == trace.UnaskedRun || b.Kind == trace.RolledBackRun || b.Kind == trace.TornRun
	switch {
	case b.Kind == trace.LostRun:
		return c.explainLoss(e, b, sent, cures)
	case b.Kind == trace.AbandonedRun:
		e.step, e.cure = c.StepAt(sent.Ended), inputs.KeepTrying
		e.cause = fmt.Sprintf("that ended in %s at step %d %%s never sent again, and never stored", sent.Result, e.step)
	case b.Kind == trace.VanishedRun:
		return blameElection(e, b)
	case b.Kind == trace.DuplicatedRun, b.Kind == trace.ReorderedRun:
		return c.explainResend(e, b, sent, cures)
	case b.Kind == trace.SkippedRun:
		e.cause, e.cure = fmt.Sprintf("%%s never fetched, although the group's commit at step %d has gone further", e.step), cures.skip
	case b.Kind == trace.UnfilteredRun:
		e.cure = "No setting of kafka-go prevents it. Read topics that have transactions with another library."
	case late && !b.Permitted && client.Transactions != nil && client.Transactions.Protocol == 1:
		e.cause += ". Under protocol 1, an EndTxn request that comes late ends whichever transaction is open (KAFKA-17754)"
		e.cure = protocolCure(client.Library)
	}
	if b.Permitted {
		e.cure = keepElectionsClean
	}
	return e
}

func (c *Checker) explainLoss(e explanation, b breach, sent trace.Sending, cures cures) explanation {
	e.step = c.StepAt(sent.Ended)
	accepted := fmt.Sprintf("that broker %d acknowledged with acks=%s", sent.Via, sent.Acks)
	if sent.Acks == scenario.AcksNone {
		accepted = fmt.Sprintf("that it sent to broker %d with acks=0", sent.Via)
	}
	if sent.ReusedSequence {
		e.cause, e.cure = accepted+" %s never stored: the client reused a sequence number, which the broker took for a resend", cures.sequence
		return e
	}
	e.cause = fmt.Sprintf("%s at step %d %%s not in the log afterwards", accepted, e.step)
	if sent.Acks == scenario.AcksAll || !b.Permitted {
		return blameElection(e, b)
	}
	e.cure = cures.acks
	// Without an offset, only the time ties a record to an election.
	if cause := b.Election; cause != nil && cause.Former.Node == sent.Via && (b.Offset >= 0 || b.To >= c.starts[max(cause.Step-1, 0)]) {
		e.step, e.cause = cause.Step, fmt.Sprintf("%s %s %%s lost, since another took over without them at step %d", accepted, cause.Former.When, cause.Step)
		return e
	}
	for _, election := range slices.Backward(c.Elections(b.Partition)) {
		if election.At > b.From {
			continue
		}
		if election.Leader == sent.Via {
			break
		}
		if election.Former.Node == sent.Via {
			e.step, e.cause = election.Step, fmt.Sprintf("%s %%s turned away, since that broker had not led since step %d", accepted, election.Step)
			break
		}
	}
	return e
}

// blameElection explains the loss of committed records, which only an unsafe election permits.
func blameElection(e explanation, b breach) explanation {
	if b.Election == nil {
		e.cause += ", which no fault permits"
		return e
	}
	e.step, e.cure = b.Election.Step, keepElectionsClean
	e.cause += fmt.Sprintf(": at step %d, %s", b.Election.Step, b.Election.Unsafe)
	return e
}

func (c *Checker) explainResend(e explanation, b breach, sent trace.Sending, cures cures) explanation {
	e.step, e.cure = c.StepAt(sent.Ended), cures.resend
	failure := fmt.Sprintf("broker %d answered %s at step %d", sent.Via, sent.Result, e.step)
	if sent.Result == scenario.ResultNoReply {
		failure = fmt.Sprintf("broker %d's answer never reached the client at step %d", sent.Via, e.step)
	}
	again := "the client resent without idempotence"
	switch {
	case sent.Restarted:
		again, e.cure = "the client's next process wrote the same again", inputs.WorkOnce
	case sent.SameSequence:
		again, e.cure = "the client resent with the same sequence number", ""
	case sent.Idempotent:
		again, e.cure = "the client resent with a new sequence number", cures.sequence
	}
	e.cause = "%s stored again"
	if b.Kind == trace.ReorderedRun {
		e.cause = "%s stored after later ones"
	}
	switch {
	case sent.Resent:
		e.cause += ": " + failure + ", and " + again
	case sent.Concurrent:
		e.cause, e.cure = e.cause+", which it sent on another connection without waiting for the answer", ""
	default:
		e.cause, e.cure = e.cause+", although it sent nothing twice", ""
	}
	if sent.Acks == scenario.AcksNone && b.Kind == trace.ReorderedRun {
		e.cure = cures.acks
	}
	return e
}

// blindSpots says what the wire cannot tell about a client.
func blindSpots(client trace.Client) []string {
	notes := slices.Clone(client.Remarks)
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(client.Acks != "" && client.Acks != "0",
		"Acknowledged means that the broker's success reached the client's connection. Records that the client gave up on before it sent them are not seen.")
	note(client.Acks == "0",
		"With acks=0, a record counts as acknowledged once it reaches the relay. One that the client wrote to a connection which was closing is not seen.")
	note(client.Acks != "" && len(client.Outages) > 0,
		"Order is that of each record's first attempt on the wire. Records that a library holds back in an outage, and sends in another order, are not seen as reordered.")
	note(client.Apart != nil, "It wrote to a framework's own topics, where resends count as no duplicates: %s.", text.List(client.Apart, 5))
	note(client.Ambiguous > 0, "It sends equal records more than once, so %s counted as duplicated may be new events.", text.Count(client.Ambiguous, "record"))
	note(client.Transactions != nil,
		"In a transaction, a record counts as acknowledged once the commit is. One that is sent again in another transaction counts as a new record.")
	note(client.Transactions != nil && client.Transactions.Protocol == 1,
		"It speaks protocol 1 of transactions, under which a commit or an abort that comes late ends the next transaction.")
	note(client.Consumed > 0, "Fetched does not mean processed: a library fetches ahead, and may discard what it has fetched.")
	note(client.Sought > 0, "It jumped forward over %s, which counts as a seek and not as a skip.", text.Count(client.Sought, "record"))
	return notes
}
