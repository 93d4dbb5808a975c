package matchers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"highwater/harness/harnesstest"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// HaveAcknowledged succeeds if so many distinct records of a client were acknowledged. Like the other matchers of figures, it takes
// a number, or a matcher for an int64 such as BeNumerically(">", 0).
func HaveAcknowledged(count any) types.GomegaMatcher {
	return figure("acknowledged", count, func(c trace.Client) (int64, error) { return c.Acknowledged, nil })
}

// HaveLost succeeds if so many acknowledged records are gone. It fails, negated too, where that cannot be told.
func HaveLost(count any) types.GomegaMatcher {
	return figure("lost", count, func(c trace.Client) (int64, error) { return c.Lost, audited(c) })
}

// HaveDuplicated succeeds if resends have stored so many further copies.
func HaveDuplicated(count any) types.GomegaMatcher {
	return figure("duplicated", count, func(c trace.Client) (int64, error) { return c.Duplicated, audited(c) })
}

// HaveReordered succeeds if so many records are stored after ones that their connection carried later.
func HaveReordered(count any) types.GomegaMatcher {
	return figure("reordered", count, func(c trace.Client) (int64, error) { return c.Reordered, audited(c) })
}

// HaveSkipped succeeds if the client's commits have passed so many records that its group never fetched.
func HaveSkipped(count any) types.GomegaMatcher {
	return figure("skipped", count, func(c trace.Client) (int64, error) {
		return c.Skipped, unless(c.Commits > 0, "it has no commit that can be held against its fetches")
	})
}

// HaveRedelivered succeeds if it has fetched so many records again.
func HaveRedelivered(count any) types.GomegaMatcher {
	return figure("redelivered", count, func(c trace.Client) (int64, error) {
		return c.Redelivered, unless(c.Consumed > 0, "it has fetched no record")
	})
}

// HaveAbandoned succeeds if the client has given up on so many records that it sent without success.
func HaveAbandoned(count any) types.GomegaMatcher {
	return figure("abandoned", count, func(c trace.Client) (int64, error) { return c.Abandoned, audited(c) })
}

// HaveMissing succeeds if so many of a cluster's Inputs gave fewer outputs than in the calm start.
func HaveMissing(count any) types.GomegaMatcher {
	return figure("missing", count, func(in verdict.Inputs) (int64, error) { return in.Missing, nil })
}

// HaveRepeated succeeds if so many of them gave more.
func HaveRepeated(count any) types.GomegaMatcher {
	return figure("repeated", count, func(in verdict.Inputs) (int64, error) { return in.Repeated, nil })
}

// HaveTorn succeeds if so many records of its transactions were committed unasked, torn from the rest or left hanging.
func HaveTorn(count any) types.GomegaMatcher {
	return figure("torn", count, func(c trace.Client) (torn int64, err error) {
		if c.Transactions == nil {
			return 0, errors.New("it has had no transaction")
		}
		for _, flaw := range c.Flaws {
			if slices.Contains([]trace.RunKind{trace.UnaskedRun, trace.TornRun, trace.HangingRun}, flaw.Kind) {
				torn += flaw.Records
			}
		}
		return torn, unless(c.Transactions.Unjudged == 0, "it "+strings.Join(c.Transactions.Why, ", and "))
	})
}

func unless(measured bool, why string) error {
	if measured {
		return nil
	}
	return errors.New(why)
}

func audited(c trace.Client) error {
	return errors.Join(unless(c.Unavailable == 0, "it "+strings.Join(c.Unjudged, ", and ")), unless(c.Acknowledged > 0, "no record of its was acknowledged"))
}

func figure[F any](name string, count any, of func(F) (int64, error)) types.GomegaMatcher {
	wanted, isMatcher := count.(types.GomegaMatcher)
	if !isMatcher {
		wanted = gomega.BeNumerically("==", count)
	}
	return &figureMatcher[F]{name: name, wanted: wanted, of: of}
}

// figureMatcher matches one of the figures F of a client, or of the inputs.
type figureMatcher[F any] struct {
	name   string
	wanted types.GomegaMatcher
	of     func(F) (int64, error)
	// seen is what the last try found.
	seen int64
}

func (m *figureMatcher[F]) Match(actual any) (bool, error) {
	source, ok := actual.(interface{ Figures() (F, error) })
	if !ok || actual == (*harnesstest.Client)(nil) || actual == (*harnesstest.Inputs)(nil) {
		return false, fmt.Errorf("a %T has no %s records: pass a client from Cluster.Client, or for missing and repeated ones Cluster.Inputs", actual, m.name)
	}
	figures, err := source.Figures()
	if err != nil {
		return false, err
	}
	if m.seen, err = m.of(figures); err != nil {
		return false, fmt.Errorf("the %s records of %s cannot be counted: %w", m.name, actual, err)
	}
	return m.wanted.Match(m.seen)
}

func (m *figureMatcher[F]) FailureMessage(actual any) string {
	return fmt.Sprintf("The %s records of %v: %s", m.name, actual, m.wanted.FailureMessage(m.seen))
}

func (m *figureMatcher[F]) NegatedFailureMessage(actual any) string {
	return fmt.Sprintf("The %s records of %v: %s", m.name, actual, m.wanted.NegatedFailureMessage(m.seen))
}
