package brokerconfig

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// Kept are the settings that go into a scenario: those that decide replication, and its timers.
var Kept = []string{
	forecast.MinISRSetting, forecast.UncleanSetting, "num.replica.fetchers",
	"replica.lag.time.max.ms", "replica.fetch.wait.max.ms", "broker.session.timeout.ms", "broker.heartbeat.interval.ms",
}

var identity = []string{"node.id", "broker.id", "broker.rack", "process.roles"}

// IsRead reports whether a setting's value bears on a forecast.
func IsRead(name string) bool { return slices.Contains(Kept, name) || slices.Contains(identity, name) }

// A name is listed only if it looks like a setting's. A stray line of a password does not.
var settingName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,40}(\.[a-z0-9_-]{1,40}){1,12}$|^listeners$`)

// Names returns the names of the settings in a file.
func (p *Properties) Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Values)), func(name string) bool { return !settingName.MatchString(name) })
}

// Apply gives a cluster the racks and the settings in its nodes' server.properties.
func Apply(c *forecast.Cluster, files []*Properties) error {
	var configs []scenario.Config
	dropped := map[string]bool{}
	for _, p := range files {
		config, err := p.kept()
		if err != nil {
			return err
		}
		if err := p.placeBroker(c); err != nil {
			return err
		}
		p.describeNode(c)
		configs = append(configs, config)

		known := false
		for name, value := range p.Values {
			known = known || settingName.MatchString(name)
			if !IsRead(name) && value != "" && settingName.MatchString(name) {
				dropped[name] = true
			}
		}
		if !known && p.lines == nil {
			return input.Errorf(p.File, 0, "there is no Kafka setting in this file: give a node's server.properties")
		}
	}
	if len(files) > 0 {
		Merge(c, configs)
		c.Assumptions = append(c.Assumptions, "No dynamic broker setting overrides those in the files. Under ELR, one always does for min ISR.")
	}
	if len(dropped) > 0 {
		c.Dropped = append(c.Dropped, fmt.Sprintf("Broker settings: %s.", text.List(slices.Sorted(maps.Keys(dropped)), 20)))
	}
	return nil
}

func (p *Properties) kept() (scenario.Config, error) {
	config := scenario.Config{}
	for _, name := range Kept {
		value, set := p.Values[name]
		if !set {
			continue
		}
		err := forecast.CheckSetting(name, value)
		if n, bad := strconv.ParseInt(value, 10, 32); name != forecast.UncleanSetting && (bad != nil || n < 0) {
			err = fmt.Errorf("%s must be a whole number", name)
		}
		if err != nil {
			return nil, p.Errorf(name, "%v: take off any quotes or comment, and fill in any template", err)
		}
		config[name] = strings.ToLower(value)
	}
	return config, p.CheckSpelling(IsRead)
}

func (p *Properties) placeBroker(c *forecast.Cluster) error {
	rack, roles := p.Values["broker.rack"], p.Values["process.roles"]
	if rack == "" || roles != "" && !strings.Contains(strings.ToLower(roles), "broker") {
		return nil
	}
	id, err := strconv.ParseUint(cmp.Or(p.Values["node.id"], p.Values["broker.id"]), 10, 31)
	if err != nil {
		return p.Errorf("broker.rack", "the file does not say which broker is in this rack: add node.id with its number")
	}
	if problem := place(c, scenario.NodeID(id), rack); problem != "" {
		return p.Errorf("broker.rack", "%s", problem)
	}
	return nil
}

var voterID = regexp.MustCompile(`(?:^|,)\s*(\d{1,9})@`)

// describeNode takes the disks, the quorum and the kind of management from a node's settings.
func (p *Properties) describeNode(c *forecast.Cluster) {
	roles := strings.ToLower(p.Values["process.roles"])
	if dirs := p.Values["log.dirs"]; dirs != "" && roles != "controller" {
		c.Disks = max(c.Disks, strings.Count(strings.Trim(dirs, ","), ",")+1)
	}
	if roles == "" && p.Values["zookeeper.connect"] != "" {
		c.Management = forecast.ZooKeeper
		return
	}
	var voters []forecast.Broker
	for _, match := range voterID.FindAllStringSubmatch(p.Values["controller.quorum.voters"], -1) {
		id, _ := strconv.Atoi(match[1])
		voter := forecast.Broker{ID: scenario.NodeID(id)}
		if known := slices.IndexFunc(c.Voters, func(b forecast.Broker) bool { return b.ID == voter.ID }); known >= 0 {
			voter = c.Voters[known]
		}
		voters = append(voters, voter)
	}
	if voters != nil && c.Management != forecast.Strimzi {
		c.Voters = voters
	}
	for i, voter := range c.Voters {
		if fmt.Sprint(voter.ID) == p.Values["node.id"] {
			c.Voters[i].Rack = cmp.Or(p.Values["broker.rack"], voter.Rack)
		}
	}
}

// Merge sets the cluster's settings from those of its nodes. Where they differ it takes the highest, and says so.
func Merge(c *forecast.Cluster, nodes []scenario.Config) {
	merged := scenario.Config{}
	maps.Copy(merged, c.Config)
	for _, name := range Kept {
		var values []string
		for _, node := range nodes {
			if value, set := node[name]; set && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		if len(values) == 0 {
			continue
		}
		// Numbers are in order by their length first, and true is to come after false.
		slices.SortFunc(values, func(a, b string) int {
			if name == forecast.UncleanSetting {
				return cmp.Compare(a, b)
			}
			return cmp.Or(len(a)-len(b), cmp.Compare(a, b))
		})
		merged[name] = values[len(values)-1]
		if len(values) > 1 {
			c.Assumptions = append(c.Assumptions, fmt.Sprintf("The nodes differ in %s (%s), and %s is taken for all.",
				name, text.List(values, 5), merged[name]))
		}
	}
	c.Config = merged
}
