package audit

import (
	"regexp"
	"strings"

	"highwater/model/trace/history"
)

// cures are the settings of one library that prevent each finding.
type cures struct {
	// acks prevents a loss, resend a duplicate, and skip a skip. Sequence is for a producer that is idempotent already.
	acks, resend, sequence, skip string
}

// protocolCure is for what a late EndTxn does under protocol 1.
func protocolCure(library string) string {
	if strings.Contains(library, "kgo") || strings.Contains(library, "apache-kafka-java") {
		return "Use protocol 2: it needs `transaction.version` 2, brokers from 4.0, and a release of this library that speaks it (Java from 4.0)."
	}
	return "No setting of this library prevents it: only protocol 2 does, which Java from 4.0 and franz-go speak. Until then, start a new producer after any commit or abort that was sent twice."
}

const (
	keepElectionsClean = "No setting of the client prevents this: leave `unclean.leader.election.enable` off, and keep min ISR at 2 or more."
	sendingAgain       = "A record that is sent again after a failure is not lost, but may be stored twice: have consumers drop duplicates by a key."
)

// libraryCures is keyed by a part of the name that a library gives in ApiVersions, or of the guess at it.
var libraryCures = []struct {
	name string
	cures
}{
	{"rdkafka", cures{
		"Set `acks=all`.", "Set `enable.idempotence=true`.",
		"Raise `message.timeout.ms`. " + sendingAgain, "Set `auto.offset.reset=earliest`, and commit only offsets that were fetched.",
	}},
	{"sarama", cures{
		"Set `Producer.RequiredAcks = WaitForAll`.",
		"Set `Producer.Idempotent = true`, with `Producer.RequiredAcks = WaitForAll` and `Net.MaxOpenRequests = 1`.",
		"Raise `Producer.Retry.Max`. " + sendingAgain, "Set `Consumer.Offsets.Initial = OffsetOldest`, and mark only messages that were fetched.",
	}},
	{"kgo", cures{
		"Use `kgo.RequiredAcks(kgo.AllISRAcks())`.", "Remove `kgo.DisableIdempotentWrite()`.",
		"Remove `kgo.RecordRetries` and `kgo.RecordDeliveryTimeout`. " + sendingAgain,
		"Use `kgo.ConsumeResetOffset(kgo.NewOffset().AtStart())`, and commit only records that were fetched.",
	}},
	{"kafka-go", cures{
		"Set `RequiredAcks: kafka.RequireAll` on the Writer.",
		"kafka-go has no idempotence. Set `MaxAttempts: 1` on the Writer so that it never resends, or have consumers drop duplicates by a key.",
		sendingAgain, "Set `StartOffset: kafka.FirstOffset` on the Reader, and commit only messages that were fetched.",
	}},
	{"kafkajs", cures{
		"Pass `acks: -1` to `send`.", "Create the producer with `idempotent: true` and `maxInFlightRequests: 1`.",
		"Raise `retry.retries`, and await each `send` before the next. " + sendingAgain,
		"Subscribe with `fromBeginning: true`, and commit only offsets that were fetched.",
	}},
	{"aiokafka", cures{
		"Set `acks=\"all\"`.", "Set `enable_idempotence=True`.",
		"Raise `request_timeout_ms`. " + sendingAgain, "Set `auto_offset_reset=\"earliest\"`, and commit only offsets that were fetched.",
	}},
	{"kafka-python", cures{
		"Set `acks=\"all\"`.", "Set `enable_idempotence=True`, which needs kafka-python 2.2 or later.",
		"Raise `delivery_timeout_ms`. " + sendingAgain, "Set `auto_offset_reset=\"earliest\"`, and commit only offsets that were fetched.",
	}},
}

// javaCures has the names that most libraries borrow, so it also serves for one that is not known.
var javaCures = cures{
	"Set `acks=all`.", "Set `enable.idempotence=true`, with `acks=all`.",
	"Raise `delivery.timeout.ms`. " + sendingAgain, "Set `auto.offset.reset=earliest`, and commit only offsets that were fetched.",
}

// writerSetting matches one of the Java producer's settings in a cure.
var writerSetting = regexp.MustCompile("`((?:acks|enable\\.idempotence|delivery\\.timeout\\.ms)\\b)")

// curesFor returns the settings as a library spells them, or as the framework does that has made the client.
func curesFor(library string, framework history.Framework) cures {
	if framework != "" {
		spell := func(cure string) string {
			return "In " + string(framework) + ": " + writerSetting.ReplaceAllString(cure, "`producer.$1")
		}
		return cures{spell(javaCures.acks), spell(javaCures.resend), spell(javaCures.sequence), strings.Replace(javaCures.skip, "`auto", "`consumer.auto", 1)}
	}
	// Confluent's clients for Python, Go and .NET wrap librdkafka.
	library = strings.ReplaceAll(strings.ToLower(library), "confluent-kafka", "rdkafka")
	for _, known := range libraryCures {
		if strings.Contains(library, known.name) {
			return known.cures
		}
	}
	return javaCures
}

// Cures is inputs.Run's.
func (*Checker) Cures(library string, framework history.Framework) (acks, resend string) {
	found := curesFor(library, framework)
	return found.acks, found.resend
}
