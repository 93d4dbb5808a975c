package scenario

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"highwater/internal/secret"
	"highwater/internal/text"
)

// listing joins the first few of some words.
func listing(words []string) string {
	const most = 40
	switch {
	case len(words) == 0:
		return "none"
	case len(words) > most:
		return strings.Join(words[:most], ", ") + ", …"
	}
	return strings.Join(words, ", ")
}

// wayOut offers the nearest of the known words, or else all of them after lead.
func wayOut(word, lead string, known []string) string {
	if closest := text.Closest(word, known); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return lead + " " + listing(known)
}

func (n *node) describe() string {
	switch n.kind {
	case nullNode:
		return "empty"
	case listNode:
		return "a list"
	case mapNode:
		return "a map"
	case scalarNode:
	}
	return strconv.Quote(text.Clip(new(secret.Set).Hide(n.text), 60))
}

func (n *node) mustBe(what string) { n.fail("%s must be %s, not %s", n.label, what, n.describe()) }

func (n *node) scalar() string {
	if n.kind == mapNode {
		n.fail("%s must be text, not a map: put it in quotes if it holds a colon or braces", n.label)
	}
	if n.kind != scalarNode {
		n.mustBe("text")
	}
	return n.text
}

// keyword is a scalar in lower case, and empty for anything else.
func (n *node) keyword() string { return strings.ToLower(strings.TrimSpace(n.text)) }

func (n *node) oneOrMore() []*node {
	if n.kind == listNode {
		return n.items
	}
	return []*node{n}
}

func (n *node) atLeastOne() []*node {
	items := n.oneOrMore()
	if len(items) == 0 {
		n.fail("%s is an empty list: name at least one", n.label)
	}
	return items
}

func (n *node) list(example string) []*node {
	if n.kind != listNode && n.kind != nullNode {
		n.mustBe("a list, such as " + example)
	}
	return n.items
}

// each reads every node. The result is never nil.
func each[From, To any](items []From, read func(From) To) []To {
	values := make([]To, len(items))
	for i, item := range items {
		values[i] = read(item)
	}
	return values
}

// pairs returns a map's entries, none of them twice. Keys that identify maps alike are the same.
func (n *node) pairs(example string, identify func(*node) string) []entry {
	if n.kind != mapNode && n.kind != nullNode {
		n.mustBe("a map, such as " + example)
	}
	var entries []entry
	seen := make(map[string]*node, len(n.entries))
	for _, e := range n.entries {
		id := identify(e.key)
		if first := seen[id]; first == nil {
			seen[id] = e.key
			entries = append(entries, e)
		} else if !e.merged {
			e.key.fail("%s is given twice (first on line %d): remove one", e.key.describe(), first.Line)
		}
	}
	return entries
}

func spellings[T ~string](words []T) []string {
	return each(words, func(word T) string { return string(word) })
}

func choice[T ~string](n *node, options ...T) T {
	if word := T(n.keyword()); slices.Contains(options, word) {
		return word
	}
	n.fail("%s cannot be %s: %s", n.label, n.describe(), wayOut(n.text, "write one of", spellings(options)))
	return ""
}

func (n *node) flag() bool {
	switch n.keyword() {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	n.mustBe("true or false")
	return false
}

var wholeNumber = regexp.MustCompile(`^[-+]?\d+(?:_\d+)*$`)

func (n *node) isNumber() bool { return wholeNumber.MatchString(n.keyword()) }

func (n *node) number(least, most int64) int64 {
	if !n.isNumber() {
		n.mustBe("a whole number")
	}
	value, err := strconv.ParseInt(strings.ReplaceAll(n.keyword(), "_", ""), 10, 64)
	switch {
	case value < least:
		n.mustBe(fmt.Sprintf("at least %d", least))
	case value > most || err != nil:
		n.mustBe(fmt.Sprintf("at most %d", most))
	}
	return value
}

func (n *node) count() int64 { return n.number(0, math.MaxInt64) }

// perSecond drops the "/s" of a rate.
func (n *node) perSecond() *node {
	amount := *n
	if word, ok := strings.CutSuffix(n.keyword(), "/s"); ok {
		amount.text = word
	}
	return &amount
}

var (
	sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(b|[kmg]i?b)$`)
	sizeUnits   = map[string]float64{"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
)

func (n *node) bytes(least, most int64) int64 {
	if n.isNumber() {
		return n.number(least, most)
	}
	match := sizePattern.FindStringSubmatch(n.keyword())
	if match == nil {
		n.mustBe("a number of bytes, such as 100, 1KiB or 2MB")
	}
	amount, _ := strconv.ParseFloat(match[1], 64)
	amount *= sizeUnits[match[2]]
	if match[2] == "b" && amount != math.Trunc(amount) || math.Round(amount) < float64(least) || amount > float64(most) {
		n.mustBe(fmt.Sprintf("from %d to %d whole bytes", least, most))
	}
	return int64(math.Round(amount))
}

func (n *node) bandwidth() int64 { return n.perSecond().bytes(1, 1<<50) }

var multiplePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)? *(session|lag)s?$`)

func (n *node) duration() Duration {
	if match := multiplePattern.FindStringSubmatch(n.keyword()); match != nil {
		times := 1.0
		if match[1] != "" {
			times, _ = strconv.ParseFloat(match[1], 64)
		}
		if times > maxMultiple {
			n.mustBe(fmt.Sprintf("at most %d times a timer", maxMultiple))
		}
		if match[2] == "lag" {
			return Duration{Lags: times}
		}
		return Duration{Sessions: times}
	}
	fixed, err := time.ParseDuration(unitSpace.ReplaceAllString(n.keyword(), "$1$2"))
	switch {
	case err != nil || fixed < 0:
		n.mustBe("a duration, such as 500ms, 2s, 0.5 session or 2 lag")
	case fixed > maxDuration:
		n.mustBe("at most " + Duration{Fixed: maxDuration}.String())
	}
	return Duration{Fixed: fixed}
}

var unitSpace = regexp.MustCompile(`(\d) +(\pL)`)

func (n *node) timeout() Duration {
	d := n.duration()
	if d.IsZero() {
		n.mustBe("longer than zero")
	}
	return d
}

// bounds returns the ends of `{min, max}`, of which one may be nil, or a single value as both.
func (n *node) bounds() (low, high *node) {
	if n.kind != mapNode {
		return n, n
	}
	f := n.fields(rangeForm)
	if len(f.entries) == 0 {
		n.fail("%s is an empty range: give min, max or both", n.label)
	}
	return f.get("min"), f.get("max")
}

func (n *node) countRange() *Range {
	low, high := n.bounds()
	r := Range{optional(low, (*node).count, math.MinInt64), optional(high, (*node).count, math.MaxInt64)}
	if r.Min > r.Max {
		n.fail("min %d is above max %d: swap them", r.Min, r.Max)
	}
	return &r
}

// optional reads a node that may be absent.
func optional[T any](n *node, read func(*node) T, standard T) T {
	if n == nil {
		return standard
	}
	return read(n)
}

var namePattern = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.+=-]*$`)

// name reads the name of a claim, a step, a load or an alias.
func (n *node) name() string {
	if !namePattern.MatchString(n.text) || len(n.text) > maxNameBytes {
		n.mustBe(fmt.Sprintf("a name of up to %d letters, digits, dots, dashes and underscores", maxNameBytes))
	}
	return n.text
}

func (n *node) version() Version {
	if n.kind != scalarNode {
		n.mustBe("a Kafka version, such as 3.9")
	}
	v, err := ParseVersion(text.Clip(n.keyword(), 60))
	if err != nil {
		n.fail("%v", err)
	}
	return v
}

var constraintPattern = regexp.MustCompile(`^(==|!=|<=|>=|[=<>])? *v?(\d{1,3})(?:\.(\d{1,3})(?:\.(\d{1,3}))?)?(?: *, *| +|$)`)

func (n *node) condition() Condition {
	var c Condition
	f := n.fields(conditionForm)
	if elr := f.get("elr"); elr != nil {
		c.ELR = new(elr.flag())
	}
	if kafka := f.get("kafka"); kafka != nil {
		for _, item := range kafka.atLeastOne() {
			c.Kafka = append(c.Kafka, item.constraints()...)
		}
	}
	return c
}

func (n *node) constraints() []Constraint {
	var all []Constraint
	for rest := n.keyword(); rest != "" || all == nil; {
		match := constraintPattern.FindStringSubmatch(rest)
		// Only ">=4" and "<4" mean the same whether 4 is 4.0 or all of 4.x.
		if match == nil || match[3] == "" && match[1] != ">=" && match[1] != "<" {
			n.mustBe(`a condition on versions, such as ">=3.7, <4.3"`)
		}
		c := Constraint{Operator: match[1], WholeLine: match[4] == ""}
		if c.Operator == "" || c.Operator == "==" {
			c.Operator = "="
		}
		c.Version.Major, _ = strconv.Atoi(match[2])
		c.Version.Minor, _ = strconv.Atoi(match[3])
		c.Version.Patch, _ = strconv.Atoi(match[4])
		all, rest = append(all, c), rest[len(match[0]):]
	}
	return all
}

func (n *node) values() []string { return each(n.oneOrMore(), (*node).scalar) }

// mustBeTrue checks a key that selects something by being present.
func (n *node) mustBeTrue() bool {
	if !n.flag() {
		n.fail("%s can only be true: remove it", n.label)
	}
	return true
}
