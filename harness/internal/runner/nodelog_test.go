package runner

import (
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

const stamp = "[2026-01-02 03:04:05,678] "

func logOf(lines ...string) []byte { return []byte(strings.Join(lines, "\n") + "\n") }

func TestTheLastErrorIsQuotedWithItsCauses(t *testing.T) {
	quoted := []string{stamp + "ERROR Exiting", "java.lang.RuntimeException: outer", "\tat a", "\tat b", "\tat c"}
	cause := []string{"Caused by: java.io.IOException: inner", "\tat e"}
	log := logOf(stamp+"ERROR an earlier one", string(logOf(quoted...))+"\tat d", string(logOf(cause...))+stamp+"INFO no ERROR here", "\tmore of it")
	NewWithT(t).Expect(lastError(log)).To(Equal(strings.Join(append(quoted, cause...), "\n")))
}

func TestTheJVMsOwnLastWordsCountAsAnError(t *testing.T) {
	for _, line := range []string{"Terminating due to java.lang.OutOfMemoryError: Java heap space", `Exception in thread "main" java.lang.Error`} {
		NewWithT(t).Expect(lastError(logOf(stamp+"ERROR earlier", line))).To(Equal(line))
	}
}

func TestALongEntryKeepsItsStartAndItsRootCause(t *testing.T) {
	g := NewWithT(t)
	got := lastError(logOf(stamp+"FATAL x"+strings.Repeat("é", quotedWidth), strings.Repeat("Caused by: more\n", 100)+"Caused by: root"))
	g.Expect(strings.Split(got, "\n")).To(And(HaveLen(quotedLines), ContainElement("...")))
	g.Expect(got).To(And(HavePrefix(stamp+"FATAL"), HaveSuffix("Caused by: root"), Satisfy(utf8.ValidString)))
}

func TestALogWithNoErrorIsNotQuotedAsOne(t *testing.T) {
	g, log := NewWithT(t), logOf(stamp+"WARN one", stamp+"INFO two")
	g.Expect(lastError(log)).To(BeEmpty())
	g.Expect(lastLine(log)).To(Equal("its log has no error, and ends with: " + stamp + "INFO two"))
	g.Expect(lastLine(nil)).To(Equal("its log is empty"))
}

func TestOnlyARefusalThatStandsIsFinal(t *testing.T) {
	g := NewWithT(t)
	refusal := func(code string) string {
		return stamp + "INFO Unable to register broker 2 because the controller returned error " + code
	}
	final, passing := refusal("UNSUPPORTED_VERSION"), refusal("DUPLICATE_BROKER_REGISTRATION")
	g.Expect(lastRefusal(logOf(passing, final, stamp+"INFO later"))).To(Equal(final))
	g.Expect(lastRefusal(logOf(final, passing))).To(BeEmpty())
	g.Expect(lastRefusal(logOf(final, stamp+"INFO Successfully registered broker 2"))).To(BeEmpty())
}
