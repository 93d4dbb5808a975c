package records

import (
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// ruling is what one run of a client's records breaks, and how to explain it.
type ruling struct {
	guarantee scenario.Guarantee
	permitted bool
	why       string

	kind verdict.AnomalyKind
	step int
	// cause goes on from a count of records, and has %s for "was" or "were".
	cause, cure string
}

// judgeClient finds what a client's newest figures break, by the rules for loads, and explains it.
func (c *checker) judgeClient(client trace.Client) verdict.Client {
	judged, title := verdict.Client{Client: client, Notes: blindSpots(client)}, client.Title()
	judged.Runs, judged.Flaws, judged.Series = nil, nil, nil
	var all sum
	var causes []ruling
	var counts []int64
	for _, run := range clientRuns(client) {
		r := c.ruleFlaw(run, client.Transactions, client.Library)
		all.add(verdict.Violation{
			Guarantee: r.guarantee, Permitted: r.permitted, Why: r.why, Step: c.number, Partition: run.Partition, Writer: title, OfClient: true,
		}, run.Records)
		if run.Kind == trace.LostRun && c.harmed != nil {
			c.harmed[run.Partition] = title + " has lost acknowledged records there, which `lost` cannot list: count them with `client`"
		}
		i := slices.Index(causes, r)
		if i < 0 {
			i, causes, counts = len(causes), append(causes, r), append(counts, 0)
		}
		counts[i] += run.Records
	}
	for i, r := range causes {
		judged.Findings = append(judged.Findings, r.finding(counts[i]))
	}
	slices.SortStableFunc(judged.Findings, func(a, b verdict.Finding) int { return a.Step - b.Step })
	if client.RefusedButPresent > 0 {
		all.add(verdict.Violation{Guarantee: scenario.RefusalIsFinal, Why: refusalIsFinal, Step: c.number, Writer: title, OfClient: true}, client.RefusedButPresent)
	}
	if c.clients[title] == nil {
		c.clients[title] = &breaches{}
	}
	c.clients[title].keep(all.found)
	return judged
}

// clientRuns makes up for counts that have no run, so that a damaged trace hides nothing.
func clientRuns(client trace.Client) []trace.Run {
	figures := client.Load
	figures.Group = &trace.Group{Vanished: client.Vanished}
	for _, flaw := range client.Flaws {
		if flaw.Kind == trace.RolledBackRun {
			figures.Lost -= flaw.Records
		}
	}
	runs, skipped := append(runsOf(figures), client.Flaws...), client.Skipped
	for _, run := range runs {
		if run.Kind == trace.SkippedRun {
			skipped -= run.Records
		}
	}
	if skipped > 0 {
		runs = append(runs, trace.Run{Kind: trace.SkippedRun, Records: skipped, Offset: -1, Interval: client.Interval})
	}
	return runs
}

func (r ruling) finding(records int64) verdict.Finding {
	were := "were"
	if records == 1 {
		were = "was"
	}
	return verdict.Finding{Kind: r.kind, Records: records, Step: r.step, Cause: text.Count(records, verdict.Violation{Guarantee: r.guarantee}.Unit()) + " " + fmt.Sprintf(r.cause, were) + ".", Cure: r.cure}
}

// stepAt returns the step that had begun by a moment.
func (c *checker) stepAt(at trace.Time) int {
	after, _ := slices.BinarySearch(c.starts, at+1)
	return max(after-1, 0)
}

func (c *checker) rule(run trace.Run, cures cures) ruling {
	sent := trace.Sending{Via: scenario.NoLeader, Acks: scenario.AcksAll, Ended: run.To}
	if run.Sent != nil {
		sent = *run.Sent
	}
	switch run.Kind {
	case trace.DuplicatedRun, trace.ReorderedRun:
		return c.ruleResend(run, sent, cures)
	case trace.VanishedRun:
		r := ruling{guarantee: scenario.ReadStays, kind: verdict.Vanished, step: c.stepAt(run.To), cause: "that it had fetched %s gone from the log afterwards"}
		r.permitted, r.why = c.vanishedRun(scenario.Load{}, run)
		return c.blameElection(r, run)
	case trace.SkippedRun:
		r := ruling{guarantee: scenario.NoSkip, kind: verdict.SkippedRecords, step: c.stepAt(run.To), cure: cures.skip}
		r.cause = fmt.Sprintf("%%s never fetched, although the group's commit at step %d has gone further", r.step)
		r.why = "a group must fetch every record that its commit passes"
		if unsafe := c.unsafeDuring(trace.Interval{To: run.To}, scenario.OffsetsTopic); unsafe != "" {
			r.permitted, r.why = true, unsafe
		}
		// The offsets of records that an unsafe election has cut are given out again.
		for _, e := range c.historyOf(scenario.Load{}, run).elections {
			if e.unsafe != "" && e.cut <= run.Offset {
				r.permitted, r.why, r.cure = true, e.unsafe, keepElectionsClean
			}
		}
		return r
	default:
		return c.ruleLoss(run, sent, cures)
	}
}

func (c *checker) ruleLoss(run trace.Run, sent trace.Sending, cures cures) ruling {
	r := ruling{guarantee: scenario.NoLoss, kind: verdict.Lost, step: c.stepAt(sent.Ended)}
	r.permitted, r.why = c.lostRun(scenario.Load{}, run, sent.Acks)
	accepted := fmt.Sprintf("that broker %d acknowledged with acks=%s", sent.Via, sent.Acks)
	if sent.Acks == scenario.AcksNone {
		accepted = fmt.Sprintf("that it sent to broker %d with acks=0", sent.Via)
	}
	if sent.ReusedSequence {
		r.permitted, r.why = true, "the client gave them a sequence number that it had used for other records"
		r.cause, r.cure = accepted+" %s never stored: the client reused a sequence number, which the broker took for a resend", cures.sequence
		return r
	}
	if r.cause = fmt.Sprintf("%s at step %d %%s not in the log afterwards", accepted, r.step); sent.Acks == scenario.AcksAll || !r.permitted {
		return c.blameElection(r, run)
	}
	r.cure = cures.acks
	elections := c.historyOf(scenario.Load{}, run).elections
	deposed := func(e election) bool { return e.former.node == sent.Via }
	causes := slices.DeleteFunc(slices.Clone(elections), notCut(run))
	// Without an offset, only the time ties a record to an election.
	if i := slices.IndexFunc(causes, deposed); i >= 0 && (run.Offset >= 0 || run.To >= c.starts[max(causes[i].step-1, 0)]) {
		fate := map[scenario.Acks]string{scenario.AcksOne: "truncated", scenario.AcksNone: "lost"}[sent.Acks]
		r.step, r.cause = causes[i].step, fmt.Sprintf("%s %s %%s %s at step %d", accepted, causes[i].former.when, fate, causes[i].step)
		return r
	}
	for _, e := range slices.Backward(elections) {
		if e.at > run.From {
			continue
		} else if e.leader == sent.Via {
			break
		}
		if deposed(e) {
			r.step, r.cause = e.step, fmt.Sprintf("%s %%s turned away, since that broker had not led since step %d", accepted, e.step)
			break
		}
	}
	return r
}

func notCut(run trace.Run) func(election) bool {
	cut := mayHaveCut(run)
	return func(e election) bool { return !cut(e) }
}

// blameElection explains the loss of committed records, which only an unsafe election permits.
func (c *checker) blameElection(r ruling, run trace.Run) ruling {
	for _, e := range slices.DeleteFunc(slices.Clone(c.historyOf(scenario.Load{}, run).elections), notCut(run)) {
		if r.permitted && e.unsafe == r.why {
			r.step, r.cure = e.step, keepElectionsClean
			r.cause += fmt.Sprintf(": at step %d, %s", e.step, e.unsafe)
			return r
		}
	}
	r.cause += ", which no fault permits"
	return r
}

func (c *checker) ruleResend(run trace.Run, sent trace.Sending, cures cures) ruling {
	r := ruling{guarantee: scenario.NoDuplicate, kind: verdict.Duplicated, step: c.stepAt(sent.Ended), cure: cures.resend}
	r.permitted, r.why = c.resending(scenario.Load{Idempotent: sent.SameSequence}, sent.Resent, run)
	failure := fmt.Sprintf("broker %d answered %s at step %d", sent.Via, sent.Result, r.step)
	if sent.Result == scenario.ResultNoReply {
		failure = fmt.Sprintf("broker %d's answer never reached the client at step %d", sent.Via, r.step)
	}
	again := "the client resent without idempotence"
	switch {
	case sent.SameSequence:
		again, r.cure = "the client resent with the same sequence number", ""
	case sent.Idempotent:
		again, r.cure = "the client resent with a new sequence number", cures.sequence
		r.why = "idempotence does not cover a resend with a new producer id, epoch or sequence number"
	}
	if r.cause = "%s stored again: " + failure + ", and " + again; run.Kind == trace.DuplicatedRun {
		return r
	}
	r.guarantee, r.kind, r.cause = scenario.InOrder, verdict.Reordered, "%s stored after later ones: "+failure+", and "+again
	if !sent.Resent {
		r.cause, r.cure = "%s stored after later ones of the same connection", ""
	}
	if sent.Acks == scenario.AcksNone {
		r.permitted, r.why, r.cure = true, "acks=0 promises nothing", cures.acks
	}
	return r
}

// unjudged says what the audit of a client cannot vouch for.
func unjudged(client trace.Client) (reasons []string) {
	for _, what := range client.Unjudged {
		reasons = append(reasons, client.Title()+" "+what)
	}
	if client.Unavailable > 0 && reasons == nil {
		reasons = append(reasons, fmt.Sprintf("%s of %s could not be looked for", text.Count(client.Unavailable, "record"), client.Title()))
	}
	return reasons
}

// blindSpots says what the wire cannot tell about a client.
func blindSpots(client trace.Client) []string {
	notes := slices.Clone(client.Remarks)
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(client.Acks != "" && client.Acks != "0", "Acknowledged means that the broker's success reached the client's connection. Records that the client gave up on before it sent them are not seen.")
	note(client.Acks == "0", "With acks=0, a record counts as acknowledged once it reaches the relay. One that the client wrote to a connection which was closing is not seen.")
	note(client.Ambiguous > 0, "It sends equal records more than once, so %s counted as duplicated may be new events.", text.Count(client.Ambiguous, "record"))
	note(client.Transactions != nil, "In a transaction, a record counts as acknowledged once the commit is. One that is sent again in another transaction counts as a new record.")
	note(client.Transactions != nil && client.Transactions.Protocol == 1, "It speaks protocol 1 of transactions, under which a commit or an abort that comes late ends the next transaction.")
	note(client.Consumed > 0, "Fetched does not mean processed: a library fetches ahead, and may discard what it has fetched.")
	note(client.Sought > 0, "It jumped forward over %s, which counts as a seek and not as a skip.", text.Count(client.Sought, "record"))
	return notes
}
