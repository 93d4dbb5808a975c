package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	composetemplate "github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v3"

	"highwater/harness/operator/internal/brokerconfig"
	"highwater/internal/input"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

func isCompose(root *yaml.Node) bool {
	services := child(root, "services")
	return (services != nil && services.Kind == yaml.MappingNode || services == nil && child(root, "networks") != nil) && child(root, "kind") == nil
}

// A service has the keys that bear on Kafka. Compose allows several forms for each, which its own loader tells apart.
type service struct {
	Image       any `yaml:"image,omitempty"`
	Environment any `yaml:"environment,omitempty"`
	Extends     any `yaml:"extends,omitempty"`
	Command     any `yaml:"command,omitempty"`
	Entrypoint  any `yaml:"entrypoint,omitempty"`
	EnvFile     any `yaml:"env_file,omitempty"`
	Volumes     any `yaml:"volumes,omitempty"`
	NetworkMode any `yaml:"network_mode,omitempty"`
	Profiles    any `yaml:"profiles,omitempty"`
	Scale       any `yaml:"scale,omitempty"`
	Deploy      struct {
		Replicas any `yaml:"replicas,omitempty"`
	} `yaml:"deploy,omitempty"`
}

// A member is a service that is a node of Kafka.
type member struct {
	at scenario.Position
	types.ServiceConfig
	written service
	// version is that of its image, if the name tells it, and values are its settings.
	version string
	values  map[string]string
	// unread names a file of its variables that could not be opened.
	unread string
}

func (d *Definition) addCompose(file string, root *yaml.Node) error {
	listed, folder := cmp.Or(child(root, "services"), &yaml.Node{Kind: yaml.MappingNode}), folderOf(file)
	defer folder.close()
	variables, err := folder.projectVariables()
	if err != nil {
		return err
	}
	members, err := readMembers(file, listed, folder, variables)
	if err != nil {
		return err
	}
	if err := d.noteServices(file, listed, members); err != nil || members == nil {
		return err
	}
	if members, err = d.choose(members, variables["COMPOSE_PROFILES"]); err != nil {
		return err
	}
	// The ids that are given go first, so that none of them is guessed for another.
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(b.id(), a.id()) })
	for _, m := range members {
		if err := d.addMember(m); err != nil {
			return err
		}
	}
	if child(root, "include") != nil {
		d.assumef("The files that %s includes are not opened, and are assumed to have no node.", file)
	}
	return nil
}

// noteServices refuses a node that two files define together, since Compose would merge them.
func (d *Definition) noteServices(file string, listed *yaml.Node, members []member) error {
	if d.services == nil {
		d.services = map[string]bool{}
	}
	nodes := map[string]bool{}
	for _, m := range members {
		nodes[m.Name] = true
	}
	for i := 0; i < len(listed.Content); i += 2 {
		name := listed.Content[i].Value
		if wasNode, seen := d.services[name]; seen && (wasNode || nodes[name]) {
			return input.Errorf(file, listed.Content[i].Line, "another file has the service %.60q too: give one of them, or the output of `docker compose config`", name)
		}
		d.services[name] = nodes[name]
	}
	return nil
}

func readMembers(file string, listed *yaml.Node, folder folder, variables types.Mapping) (members []member, _ error) {
	services, err := decode[map[string]service](file, listed)
	if err != nil {
		return nil, err
	}
	at := func(name string) scenario.Position { return position(file, cmp.Or(child(listed, name), listed).Line) }
	given := map[string]service{}
	for name, s := range services {
		// The loader would open the file that a service extends.
		if extends, _ := s.Extends.(map[string]any); extends["file"] != nil {
			if kafkaWord.MatchString(fmt.Sprint(name, s.Image, extends["service"])) {
				return nil, input.Errorf(file, at(name).Line, "this service extends another file, which is not opened: give the output of `docker compose config`")
			}
			s.Extends = nil
		}
		if !strings.HasPrefix(name, "x-") {
			s.Command, s.Entrypoint, s.Volumes = nil, nil, nil
			given[name] = s
		}
	}
	project, err := load(given, variables)
	if errors.Is(err, errTooManyVariables) {
		return nil, input.Errorf(file, listed.Line, "%v: write it out", errTooManyVariables)
	} else if err != nil {
		return nil, input.Errorf(file, listed.Line, "Compose cannot read these services: see what `docker compose config` says, and give its output")
	}
	for _, name := range slices.Sorted(maps.Keys(project.Services)) {
		m := member{at: at(name), ServiceConfig: project.Services[name], written: services[name]}
		m.Name = name
		isNode := m.readSettings()

		if m.unread, err = folder.addVariables(&m.ServiceConfig, variables); err != nil {
			return nil, err
		}
		// An env_file is often shared by all services, so it makes a node only of one that is named like one.
		if m.readSettings() && (isNode || kafkaWord.MatchString(name+m.Image)) && !m.isTool() && m.GetScale() > 0 {
			members = append(members, m)
		}
	}
	return members, nil
}

// load fills in the variables. It takes none from Highwater's own environment.
func load(services map[string]service, variables types.Mapping) (*types.Project, error) {
	content, err := yaml.Marshal(map[string]map[string]service{"services": services})
	if err != nil {
		return nil, err
	}
	details := types.ConfigDetails{ConfigFiles: []types.ConfigFile{{Filename: "compose.yaml", Content: content}}, Environment: variables}
	var refused error
	project, err := loader.LoadWithContext(context.Background(), details, func(o *loader.Options) {
		o.SetProjectName("highwater", true)
		o.SkipValidation, o.SkipConsistencyCheck, o.SkipNormalization, o.SkipInclude, o.SkipResolveEnvironment, o.SkipResolveLabels = true, true, true, true, true, true
		o.ResolvePaths, o.Profiles = false, []string{"*"}
		o.Interpolate.Substitute = func(value string, _ composetemplate.Mapping) (string, error) {
			value, err := substitute(value, variables)
			refused = cmp.Or(refused, err)
			return value, nil
		}
	})
	return project, cmp.Or(refused, err)
}

// readSettings reports whether the service is a node.
func (m *member) readSettings() bool {
	image := append(kafkaImage.FindStringSubmatch(m.Image), "", "", "")
	name := strings.ToLower(image[1])
	m.version, m.values = versionOf(name, image[2]), settingsOf(m.Environment, name)
	for _, match := range override.FindAllStringSubmatch(fmt.Sprint(m.written.Command), -1) {
		m.values[match[1]] = match[2]
	}
	listens := m.values["listeners"]+m.values["advertised.listeners"] != ""
	asShipped := name != "" && m.written.Command == nil && m.written.Entrypoint == nil
	return asShipped || m.values["process.roles"] != "" || listens && m.id()+m.values["zookeeper.connect"] != ""
}

// isTool reports whether a service is one of those that stand beside Kafka, or only runs one of its commands.
func (m member) isTool() bool {
	command := fmt.Sprint(m.written.Command, m.written.Entrypoint)
	// The name of a registry says nothing about its images.
	namedLikeOne := !kafkaImage.MatchString(m.Image) && toolImage.MatchString("/"+path.Base(m.Image))
	return namedLikeOne || toolCommand.MatchString(command) && !serverCommand.MatchString(command)
}

// id is empty if the node gets one as it starts.
func (m member) id() string {
	if id := cmp.Or(m.values["node.id"], m.values["broker.id"]); id != "-1" {
		return id
	}
	return ""
}

// checkKnown refuses a node if a value on which the answer rests cannot be known.
func (m member) checkKnown() error {
	for _, name := range slices.Sorted(maps.Keys(m.values)) {
		if match := unsetVariable.FindStringSubmatch(m.values[name]); match != nil && decides(name) {
			return input.Errorf(m.at.File, m.at.Line, "%s of this service needs the variable %.60s, which has no default and is in no .env beside this file: "+
				"set it there, or give the output of `docker compose config`", name, match[1])
		}
	}
	if m.unread != "" && m.values[forecast.MinISRSetting] == "" {
		return input.Errorf(m.at.File, m.at.Line, "this service's settings may be in %.100q, which is not in this file's folder: "+
			"put it there, or give the output of `docker compose config`", m.unread)
	}
	return nil
}

func decides(setting string) bool {
	return brokerconfig.IsRead(setting) || strings.HasSuffix(setting, "replication.factor") || strings.HasSuffix(setting, "num.partitions") || strings.HasSuffix(setting, ".min.isr")
}

func (d *Definition) addMember(m member) error {
	if err := m.checkKnown(); err != nil {
		return err
	}
	roles := strings.ToLower(m.values["process.roles"])
	if roles == "" && m.values["zookeeper.connect"] != "" {
		d.Management = forecast.ZooKeeper
	}
	if !d.runs(m.version) {
		d.assumef("The name of the image %.80s does not tell its version of Kafka.", m.Image)
	}
	if m.unread != "" {
		d.assumef("A node's env_file is not in the folder of %s, and is assumed to set nothing.", m.at.File)
	}
	if strings.Contains(fmt.Sprint(m.written.Volumes), ".properties") {
		d.assumef("The files that a node's volumes name are not opened, and are assumed to set nothing. Give any server.properties among them too.")
	}
	lines := map[string]int{}
	for setting := range m.values {
		lines[setting] = m.at.Line
	}
	d.Settings = append(d.Settings, brokerconfig.FromManifest(m.at.File, m.values, lines))
	node := Node{ID: 1, Broker: roles == "" || strings.Contains(roles, "broker"), Controller: strings.Contains(roles, "controller"), Rack: m.values["broker.rack"]}
	if m.id() == "" {
		return d.guessNodes(m.at, node, min(m.GetScale(), maxNodes+1))
	}
	number, err := strconv.ParseUint(m.id(), 10, 31)
	switch {
	case err != nil || !node.Broker && !node.Controller:
		return input.Errorf(m.at.File, m.at.Line, "this node needs a whole number as its id, and broker or controller among its roles: give the output of `docker compose config`")
	case m.GetScale() > 1:
		return input.Errorf(m.at.File, m.at.Line, "this service has %d replicas, which would all be node %d: give each node a service of its own", m.GetScale(), number)
	}
	node.ID = scenario.NodeID(number)
	return d.addNodes(m.at, node)
}
