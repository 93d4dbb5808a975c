package wiki

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/internal/launch/distribution"
	"highwater/harness/runbook/internal/getopt"
)

// harmless are the options of Kafka's tools that name no address, file or class to load.
var harmless = strings.Fields(`help version describe list create alter delete topic topics partitions partition replication-factor config
	delete-config add-config replica-assignment if-exists if-not-exists exclude-internal topic-id topics-with-overrides
	under-replicated-partitions under-min-isr-partitions at-min-isr-partitions unavailable-partitions partition-size-limit-per-response
	entity-type entity-name entity-default all broker broker-defaults broker-logger client client-defaults user user-defaults ip ip-defaults
	client-metrics group force generate execute verify cancel additional throttle replica-alter-log-dirs-throttle timeout preserve-throttles
	disable-rack-aware disallow-replication-factor-change election-type all-topic-partitions
	all-groups all-topics members offsets state type verbose reset-offsets delete-offsets dry-run export to-earliest to-latest to-offset
	to-datetime to-current shift-by by-duration validate-regex group-type protocol consumer share streams
	from-beginning max-messages timeout-ms offset include whitelist isolation-level skip-message-on-error
	sync compression-codec batch-size request-required-acks request-timeout-ms message-send-max-retries retry-backoff-ms max-block-ms
	time topic-partitions exclude-internal-topics topic-list status replication human-readable
	metadata release-version feature unsafe node-id id i include-fenced-brokers
	transactional-id producer-id producer-epoch coordinator-epoch start-offset broker-id max-transaction-timeout duration-filter
	add remove allow-principal deny-principal allow-host deny-host operation cluster producer idempotent principal resource-pattern-type
	num-records record-size throughput print-metrics transaction-duration-ms warmup-records messages threads fetch-size reporting-interval
	show-detailed-stats hide-header acks repeating-keys value-prefix
	application-id input-topics intermediate-topics internal-topics name match metrics interval generate-name
	print-data-log deep-iteration index-sanity-check verify-index-only cluster-metadata-decoder offsets-decoder transaction-log-decoder
	skip-record-metadata max-bytes`)

var (
	addressOptions = strings.Fields("bootstrap-server bootstrap-servers b zookeeper")
	// loginOptions name a file with production's credentials.
	loginOptions = strings.Fields("command-config producer.config consumer.config admin.config config-file")
	fileOptions  = strings.Fields("reassignment-json-file topics-to-move-json-file path-to-json-file offset-json-file from-file payload-file files")
	// propertyOptions set one property of a client, or with producer-props several.
	propertyOptions = strings.Fields("property producer-property consumer-property command-property formatter-property reader-property producer-props")
	classOptions    = strings.Fields("formatter key-deserializer value-deserializer")

	kafkaClass    = regexp.MustCompile(`^(org\.apache\.kafka|kafka)\.[\w.$]+(Formatter|Deserializer)$`)
	loginProperty = regexp.MustCompile(`^(security|sasl|ssl)\.`)
	// harmlessProperty covers Java's clients, the console tools and librdkafka.
	harmlessProperty = regexp.MustCompile(`^(acks|retries|(client|group|transactional)\.id|group\.protocol|compression\.(type|codec)|batch\.size|buffer\.memory|` +
		`auto\.offset\.reset|isolation\.level|enable\.(idempotence|auto\.commit)|exclude\.internal\.topics|request\.required\.acks|(max|fetch)\.[a-z.]+|[a-z.]+\.ms|` +
		`(print|parse)\.[a-z]+|[a-z.]+\.(separator|delimiter)|null\.(marker|literal)|ignore\.error)=`)
	// reachingSetting is one that has a broker listen or connect elsewhere, open a file or load a class.
	reachingSetting = regexp.MustCompile(`(?i)[\w.-]*(listeners|\.(location|url|class|jaas\.config|reporters|servers)|config\.providers)[\w.]*\s*=`)
	// looksLikeOption passes over a negative number, as in --time -1.
	looksLikeOption = regexp.MustCompile(`^-(-|[^\d.])`)
)

// Some tools take the start of an option for all of it. In them, these harmless names would stand for --broker-list or a file of properties.
var (
	abbreviatingTools = strings.Fields("kafka-verifiable-producer kafka-verifiable-consumer kafka-producer-perf-test")
	abbreviations     = strings.Fields("broker producer consumer")
)

// credentialOptions are for the tools that do not take --command-config in every version.
var credentialOptions = map[string]string{
	"kafka-console-producer": "--producer.config", "kafka-producer-perf-test": "--producer.config", "kafka-verifiable-producer": "--producer.config",
	"kafka-console-consumer": "--consumer.config", "kafka-consumer-perf-test": "--consumer.config", "kafka-verifiable-consumer": "--consumer.config",
	"kafka-leader-election": "--admin.config", "kafka-cluster": "--config", "kafka-streams-application-reset": "--config-file",
}

func (p *Page) planTool(name string, c call) plan {
	run, words := program{name: name, tool: true, kafka: true, limit: c.limit}, c.words[1:]
	if name == distribution.RunClass && len(words) > 0 {
		run.add(words[0])
		if name, words = distribution.ToolOfClass(words[0]), words[1:]; name == "" {
			return leftOut{reason: show(c.words[1]) + " is not among the classes that a rehearsal runs", kafka: true, reads: strings.HasSuffix(c.words[1], ".JmxTool")}
		}
	}
	run.use = useOf(name, words)
	switch {
	case slices.Contains(retiredTools, name):
		return run
	case !slices.Contains(distribution.ToolNames(), name):
		return leftOut{reason: show(name) + " is not among the tools that a rehearsal has", kafka: true, reads: name == "kafka-jmx", mayWait: name != "kafka-jmx"}
	case name == "kafka-metadata-quorum" && (slices.Contains(words, "add-controller") || slices.Contains(words, "remove-controller")):
		return p.planVoter(c)
	}
	if setting := reachingSetting.FindString(strings.Join(words, " ")); setting != "" && name == "kafka-configs" {
		return leftOut{reason: show(strings.TrimRight(setting, " =")) + " would have a broker use an address, a file or a class", kafka: true}
	}
	if name == distribution.ToolWithDefaultAddress {
		words = addressFirst(words)
	}
	reader := toolReader{draft: (*draft)(&run), tool: name, words: words}
	for len(reader.words) > 0 {
		if reason := reader.next(); reason != "" {
			return leftOut{reason: reason, kafka: true, reads: !run.use.Changes, mayWait: run.use.Shows}
		}
	}
	endless := strings.HasSuffix(name, "-consumer") || name == "kafka-verifiable-producer" || name == "kafka-replica-verification"
	run.endless = endless && !run.use.Drains && !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "--max-messages") })
	return run
}

// addressFirst gives a tool an address, at the front. Further on, an option whose value is empty could take it for that value.
func addressFirst(words []string) []string {
	for i, word := range words {
		flag, _, joined := strings.Cut(word, "=")
		if !looksLikeOption.MatchString(flag) || !slices.Contains(addressOptions, strings.TrimLeft(flag, "-")) {
			continue
		}
		rest := words[i+1:]
		if !joined && len(rest) > 0 && !looksLikeOption.MatchString(rest[0]) {
			rest = rest[1:]
		}
		return slices.Concat([]string{flag + "="}, words[:i], rest)
	}
	return slices.Concat([]string{"--bootstrap-server="}, words)
}

// A draft is a program that is still being read, and so no plan yet.
type draft program

func (d *draft) add(words ...string) { (*program)(d).add(words...) }

// A toolReader moves words to a program's arguments.
type toolReader struct {
	*draft
	tool  string
	words []string
}

// take returns the next word, unless it is an option. That happens where a variable for a value is empty.
func (r *toolReader) take() (word string, ok bool) {
	if len(r.words) == 0 || looksLikeOption.MatchString(r.words[0]) {
		return "", false
	}
	word, r.words = r.words[0], r.words[1:]
	return word, true
}

// next reads one option or operand, and says why if the command cannot run.
func (r *toolReader) next() (reason string) {
	if operand, ok := r.take(); ok {
		r.add(operand)
		return ""
	}
	word := r.words[0]
	r.words = r.words[1:]
	flag, value, joined := strings.Cut(word, "=")
	name := strings.TrimPrefix(flag[1:], "-")
	isLogin := slices.Contains(loginOptions, name) || r.tool == "kafka-cluster" && (name == "config" || name == "c")
	abbreviates := slices.Contains(abbreviatingTools, r.tool) && slices.Contains(abbreviations, name)
	if !isLogin && !abbreviates && slices.Contains(harmless, name) {
		r.add(word)
		return ""
	}
	if !joined {
		value, _ = r.take()
	}
	switch {
	case isLogin:
	case name == "broker-list" && (r.tool == "kafka-reassign-partitions" || r.tool == "kafka-log-dirs"):
		r.add(flag, value)
	case name == "broker-list", slices.Contains(addressOptions, name):
		// The option stays, so that a version which has dropped it says so.
		r.add(flag)
		r.address("", brokerAddresses)
		r.credentials()
	case name == "bootstrap-controller", name == "C":
		r.add(flag)
		r.address("", controllerAddresses)
	case slices.Contains(fileOptions, name):
		if strings.Contains(value, ",") {
			return "a list of files is not rehearsed"
		}
		r.add(flag)
		r.args = append(r.args, argument{kind: fileToRead, file: value})
	case slices.Contains(classOptions, name) && kafkaClass.MatchString(value):
		r.add(flag, value)
	case slices.Contains(propertyOptions, name):
		return r.properties(flag, value)
	default:
		return fmt.Sprintf("%s is not among the options that a rehearsal passes on", show(flag))
	}
	return ""
}

func (r *toolReader) address(prefix string, kind argumentKind) {
	r.args = append(r.args, argument{text: prefix, kind: kind})
}

func (r *toolReader) credentials() {
	r.args = append(r.args, argument{text: cmp.Or(credentialOptions[r.tool], "--command-config"), kind: credentials})
}

func (r *toolReader) properties(flag, first string) (reason string) {
	all := []string{first}
	for several := strings.HasSuffix(flag, "-props") || r.tool == "kafka-producer-perf-test"; several; {
		var next string
		if next, several = r.take(); several {
			all = append(all, next)
		}
	}
	if all = slices.DeleteFunc(all, loginProperty.MatchString); len(all) > 0 {
		r.add(flag)
	}
	addressed := false
	for _, property := range all {
		switch name, value, _ := strings.Cut(property, "="); {
		case name == "bootstrap.servers":
			r.address(name+"=", brokerAddresses)
			addressed = true
		case harmlessProperty.MatchString(property), strings.HasSuffix(name, ".deserializer") && kafkaClass.MatchString(value):
			r.add(property)
		default:
			return fmt.Sprintf("%s is not among the properties that a rehearsal passes on", show(name))
		}
	}
	if addressed {
		r.credentials()
	}
	return ""
}

func planKcat(c call) plan {
	const harmlessValued, flags = "t p o c f K D G k H z m", "C P L Q e q J E Z u v O T h V"
	args := getopt.Grammar{Valued: harmlessValued + " b F X"}.Parse(c.words[1:])
	// With -F, kcat reads no configuration of the user's.
	run := program{name: "kcat", kafka: true, limit: c.limit, args: []argument{{text: "-F"}, {text: "/dev/null"}, {text: "-b"}, {kind: brokerAddresses}}}
	var given []string
	for _, o := range args.Options {
		given = append(given, "-"+o.Name)
	}
	run.use = useOf(run.name, given)
	for _, o := range args.Options {
		switch {
		case o.Name == "b", o.Name == "F", o.Name == "X" && (loginProperty.MatchString(o.Value) || strings.HasPrefix(o.Value, "bootstrap.servers=")):
		case slices.Contains(strings.Fields(flags), o.Name):
			run.add("-" + o.Name)
		case slices.Contains(strings.Fields(harmlessValued), o.Name), o.Name == "X" && harmlessProperty.MatchString(o.Value):
			run.add("-"+o.Name, o.Value)
		case o.Name == "l":
			run.add("-l")
		default:
			reason := fmt.Sprintf("kcat is not rehearsed with its option -%s %s", o.Name, strings.SplitN(o.Value, "=", 2)[0])
			return leftOut{reason: reason, kafka: true, reads: args.Has("C", "L", "Q")}
		}
	}
	run.add("--")
	for _, operand := range slices.Concat(args.Operands, args.Rest) {
		// In a group, they are topics. Otherwise they are files to send.
		if args.Has("G") && !args.Has("P") && !strings.Contains(operand, "/") {
			run.add(operand)
		} else {
			run.args = append(run.args, argument{kind: fileToRead, file: operand})
		}
	}
	run.endless = !args.Has("P", "L", "Q", "e", "c")
	return run
}
