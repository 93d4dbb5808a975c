package kafkacli

import (
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/reports/internal/words"
)

// No tool of Kafka's holds a transaction open, so a step of a scripted producer gets the Java client's call
// as a comment, and then the command that shows its effect.

func (s step) producer(a scenario.Producer) []string {
	return transactionCall(a.TransactionalID, "initTransactions()")
}

func (s step) endTransaction(a scenario.EndTransaction) []string {
	return transactionCall(s.transactionalID(a.Producer), a.Verb()+"Transaction()")
}

func (s step) produceInTransaction(a scenario.Produce) []string {
	lines := transactionCall(s.transactionalID(a.Producer), "send(), within beginTransaction()")
	if len(a.Partitions) == 1 {
		lines = append(lines, fmt.Sprintf("kafka-transactions.sh%s describe-producers --topic %s --partition %d", bootstrap, text.ShellQuote(a.Topic), a.Partitions[0]))
	}
	return lines
}

func transactionCall(id, call string) []string {
	return []string{
		words.Line("# in a producer with transactional.id=" + id + ": " + call),
		"kafka-transactions.sh" + bootstrap + " describe --transactional-id " + text.ShellQuote(id),
	}
}

// transactionalID returns the id with which a producer was last started.
func (s step) transactionalID(name string) string {
	for _, earlier := range slices.Backward(s.earlier) {
		if producer, ok := earlier.Action.(scenario.Producer); ok && producer.Name == name {
			return producer.TransactionalID
		}
	}
	return name
}

func (s step) consume(a scenario.Consume) []string {
	line := s.consoleConsumer(a.Topic, a.Group, a.Membership) + s.consumerProperty("auto.offset.reset="+string(a.Reset))
	if a.NoCommit || a.Producer != "" {
		line += s.consumerProperty("enable.auto.commit=false")
	}
	if a.Count > 0 {
		line += fmt.Sprint(" --max-messages ", a.Count)
	}
	lines := []string{line + " --timeout-ms 10000"}
	if a.Producer != "" {
		lines = append(lines, transactionCall(s.transactionalID(a.Producer), "sendOffsetsToTransaction()")...)
	}
	return append(lines, "kafka-consumer-groups.sh"+bootstrap+" --describe --group "+text.ShellQuote(a.Group))
}

func (s step) consoleConsumer(topic, group string, m scenario.Membership) string {
	line := fmt.Sprintf("kafka-console-consumer.sh%s --topic %s --group %s", bootstrap, text.ShellQuote(topic), text.ShellQuote(group))
	if m.ReadCommitted {
		line += " --isolation-level read_committed"
	}
	if m.ConsumerProtocol {
		line += s.consumerProperty("group.protocol=consumer")
	}
	return line
}

// consumerProperty follows KIP-1147, which renamed the flag.
func (s step) consumerProperty(setting string) string {
	if s.run.Kafka.AtLeast(4, 3) {
		return " --command-property " + setting
	}
	return " --consumer-property " + setting
}
