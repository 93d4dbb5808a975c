package brokerconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"highwater/internal/input"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

var (
	rackName = regexp.MustCompile(`^[\pL\pN/][\pL\pN._/: -]{0,99}$`)
	// rackList is `a=1,2`, and with its quotes and brackets gone, an entry of a YAML or JSON map.
	rackList = regexp.MustCompile(`^[\s,;]*([^\s=,;]+?)\s*[=:]\s*(\d+(?:\s*,\s*\d+)*)`)
	// brokerRack is `1=a`, or an entry of a map from broker to rack.
	brokerRack = regexp.MustCompile(`^[\s,;]*(\d+)\s*[=:]\s*([^\s,;]+)`)
	// apiVersions is a heading in the output of kafka-broker-api-versions.
	apiVersions = regexp.MustCompile(`\(id: (\d+) rack: ([^)\n]+?)(?: \w+:|\)|\s*$)`)
	// noData is a rule, a prompt, a code fence, a comment or a spreadsheet's hint at its separator.
	noData      = regexp.MustCompile("^([-.,;|\\s]*$|\\$ |```|//|sep=.?$)")
	punctuation = strings.NewReplacer(`"`, "", "'", "", "[", "", "]", "", "{", "", "}", "")
	jsonArray   = regexp.MustCompile(`\[[\d\s,]*\]`)
	// delimiter separates the cells of a CSV file, which may hold spaces. Elsewhere a space separates cells too.
	delimiter = regexp.MustCompile(`\s*[,;|\t]\s*`)
	cellBreak = regexp.MustCompile(`\s*[,;|\t]\s*|\s+`)
)

const rackForms = "write a=1,2 b=3,4, or a broker and its rack on each line"

// ApplyRacks puts brokers in racks, and adds those that hold no partition. It reads lists such as
// `a=1,2 b=3,4`, a YAML or JSON map, a table of brokers and racks, and kafka-broker-api-versions output.
func ApplyRacks(c *forecast.Cluster, file, text string) error {
	r := &rackReader{cluster: c, brokerColumn: -1}
	// An array that spans lines is read on its first, and its line breaks go after it.
	text = jsonArray.ReplaceAllStringFunc(text, func(array string) string {
		return strings.ReplaceAll(array, "\n", " ") + strings.Repeat("\n", strings.Count(array, "\n"))
	})
	onlyHeadings, number := apiVersions.MatchString(text), 0
	for line := range strings.Lines(text) {
		number++
		problem := ""
		if match := apiVersions.FindStringSubmatch(line); match != nil && match[2] != "null" {
			problem = r.put(match[1], match[2])
		} else if !onlyHeadings {
			line, _, _ = strings.Cut(line, "#")
			problem = r.read(strings.TrimSpace(punctuation.Replace(line)))
		}
		if problem != "" {
			return input.Errorf(file, number, "%s", problem)
		}
	}
	if r.placed == 0 {
		return input.Errorf(file, 0, "no broker is given a rack: %s", rackForms)
	}
	return nil
}

// A rackReader's methods return what is wrong with a line, or nothing.
type rackReader struct {
	cluster *forecast.Cluster
	placed  int
	// brokerColumn is -1 until a table's header names the columns.
	brokerColumn, rackColumn int
	// width is how many cells that header has, if a delimiter is between them.
	width int
	// open is the rack of a YAML key whose brokers follow, one on each line.
	open string
}

func (r *rackReader) read(line string) string {
	line = strings.TrimSpace(strings.TrimPrefix(line, "racks:"))
	cells := cellBreak.Split(line, -1)
	if whole := delimiter.Split(line, -1); len(whole) > 1 {
		if r.readHeader(whole) {
			r.width = len(whole)
			return ""
		}
		if r.width > 0 || len(whole) == 2 && isNumber(whole[0]) {
			cells = whole
		}
		if r.width > 0 && len(cells) > r.width && strings.Join(cells[r.width:], "") != "" {
			return "this row has more cells than the header: take any comma, semicolon, bar or tab out of its text"
		}
	}
	switch item, isItem := strings.CutPrefix(line, "- "); {
	case noData.MatchString(line), r.readHeader(cells):
		return ""
	case isItem && r.open != "":
		return r.put(strings.TrimSpace(item), r.open)
	case len(cells) == 1 && strings.HasSuffix(line, ":"):
		r.open = strings.TrimSuffix(line, ":")
		return ""
	case r.brokerColumn >= 0 && len(cells) > max(r.brokerColumn, r.rackColumn):
		return r.put(cells[r.brokerColumn], cells[r.rackColumn])
	case strings.ContainsAny(line, "=:"):
		return r.readLists(line)
	case len(cells) == 2 && isNumber(cells[0]) && isNumber(cells[1]):
		return "either number could be the broker: add the header broker,rack, or write RACK=BROKER"
	case len(cells) == 2 && isNumber(cells[0]):
		return r.put(cells[0], cells[1])
	case len(cells) > 1 && isNumber(cells[1]):
		return r.putAll(cells[1:], cells[0])
	}
	return "this line gives no rack: " + rackForms
}

func (r *rackReader) readHeader(cells []string) bool {
	column := func(names ...string) int {
		return slices.IndexFunc(cells, func(cell string) bool { return slices.Contains(names, strings.ToLower(cell)) })
	}
	broker := column("broker", "id", "broker id", "broker.id", "broker_id", "brokerid", "node", "node id", "node.id", "node_id")
	rack := column("rack", "broker.rack", "zone", "az")
	if broker < 0 || rack < 0 {
		return false
	}
	r.brokerColumn, r.rackColumn = broker, rack
	return true
}

func (r *rackReader) readLists(line string) string {
	for strings.Trim(line, ",; \t") != "" {
		var problem string
		if match := rackList.FindStringSubmatch(line); match != nil && endsEntry(line[len(match[0]):]) {
			problem, line = r.putAll(strings.Split(match[2], ","), match[1]), line[len(match[0]):]
		} else if match := brokerRack.FindStringSubmatch(line); match != nil && !strings.Contains(match[2], "=") {
			problem, line = r.put(match[1], match[2]), line[len(match[0]):]
		} else {
			problem = "this line is not a list of racks: " + rackForms
		}
		if problem != "" {
			return problem
		}
	}
	return ""
}

func endsEntry(rest string) bool { return rest == "" || strings.ContainsRune(",; \t", rune(rest[0])) }

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 10, 31)
	return err == nil
}

func (r *rackReader) putAll(brokers []string, rack string) string {
	for _, broker := range brokers {
		if problem := r.put(strings.TrimSpace(broker), rack); problem != "" {
			return problem
		}
	}
	return ""
}

func (r *rackReader) put(broker, rack string) string {
	id, err := strconv.ParseUint(broker, 10, 31)
	if err != nil {
		return "a broker's id must be a whole number: " + rackForms
	}
	r.placed++
	return place(r.cluster, scenario.NodeID(id), rack)
}

func place(c *forecast.Cluster, id scenario.NodeID, rack string) (problem string) {
	// macOS may save an accent as a character of its own.
	switch rack = norm.NFC.String(rack); {
	case rack == "":
		return fmt.Sprintf("the rack of broker %d is empty: fill it in", id)
	case !rackName.MatchString(rack):
		return "a rack's name may have letters, digits, spaces and . _ - / : only: take off any quotes or comment, and fill in any template"
	}
	broker := c.AddBroker(id)
	if broker.Rack != "" && broker.Rack != rack {
		return fmt.Sprintf("broker %d is in rack %s already, and cannot be in %s too: keep one", id, broker.Rack, rack)
	}
	broker.Rack = rack
	return ""
}
