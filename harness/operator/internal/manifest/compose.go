package manifest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	composetemplate "github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v3"

	"highwater/harness/operator/internal/brokerconfig"
	"highwater/internal/input"
	"highwater/model/scenario"
)

func isCompose(root *yaml.Node) bool {
	services := child(root, "services")
	return services != nil && services.Kind == yaml.MappingNode && child(root, "kind") == nil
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
}

func (d *Definition) addCompose(file string, root *yaml.Node) error {
	listed := child(root, "services")
	services, err := decode[map[string]service](file, listed)
	if err != nil {
		return err
	}
	lineOfService := func(name string) int { return cmp.Or(child(listed, name), listed).Line }
	given := map[string]service{}
	for name, s := range services {
		// The loader would open the file that a service extends.
		if extends, _ := s.Extends.(map[string]any); extends["file"] != nil {
			if kafkaWord.MatchString(fmt.Sprint(name, s.Image, extends["service"])) {
				return input.Errorf(file, lineOfService(name), "this service extends another file, which is not opened: give the output of `docker compose config`")
			}
			s.Extends = nil
		}
		if !strings.HasPrefix(name, "x-") {
			given[name] = service{Image: s.Image, Environment: s.Environment, Extends: s.Extends}
		}
	}
	project, err := load(given)
	if err != nil {
		return input.Errorf(file, listed.Line, "Compose cannot read these services: see what `docker compose config` says, and give its output")
	}
	before := len(d.Nodes)
	var unnumbered []Node
	for _, name := range slices.Sorted(maps.Keys(project.Services)) {
		node, err := d.addService(position(file, lineOfService(name)), project.Services[name], services[name])
		if err != nil {
			return err
		}
		if node.Guessed {
			unnumbered = append(unnumbered, node)
		}
	}
	for _, node := range unnumbered {
		if err := d.guessNodes(position(file, listed.Line), node, 1); err != nil {
			return err
		}
	}
	if child(root, "include") != nil {
		d.assumef("The files that %s includes are not opened, and are assumed to have no node.", file)
	}
	if len(d.Nodes) == before {
		return input.Errorf(file, listed.Line, "this is a Compose file, and none of its services is a node of Kafka: give the output of `docker compose config`")
	}
	return nil
}

// load fills in the defaults of variables. It takes no value from the environment or from .env, which may hold secrets.
func load(services map[string]service) (*types.Project, error) {
	content, err := yaml.Marshal(map[string]map[string]service{"services": services})
	if err != nil {
		return nil, err
	}
	details := types.ConfigDetails{ConfigFiles: []types.ConfigFile{{Filename: "compose.yaml", Content: content}}, Environment: types.Mapping{}}
	return loader.LoadWithContext(context.Background(), details, func(o *loader.Options) {
		o.SetProjectName("highwater", true)
		o.SkipValidation, o.SkipConsistencyCheck, o.SkipNormalization, o.SkipInclude, o.SkipResolveEnvironment, o.SkipResolveLabels = true, true, true, true, true, true
		o.ResolvePaths = false
		o.Interpolate.Substitute = func(value string, lookUp composetemplate.Mapping) (string, error) {
			// A variable that is required and not set leaves its value empty, which matters only if that is read.
			value, _ = composetemplate.SubstituteWithOptions(value, lookUp, composetemplate.WithoutLogging)
			return value, nil
		}
	})
}

var (
	kafkaWord  = regexp.MustCompile(`(?i)kafka|broker|controller`)
	kafkaImage = regexp.MustCompile(`(?i)(?:^|/)(apache/kafka(?:-native)?|bitnami\w*/kafka|wurstmeister/kafka|confluentinc/(?:cp-kafka|cp-server|cp-enterprise-kafka|confluent-local))(?::([\w.-]+))?(?:@.*)?$`)
	// launcherVariable matches what an image's scripts take for themselves.
	launcherVariable = regexp.MustCompile(`^(VERSION|LOG|CLUSTER_ID|(\w+_)?OPTS|(JMX|LOG4J|TOOLS_LOG4J)_\w+)$`)
	underscores      = strings.NewReplacer("___", "-", "__", "_", "_", ".")
	override         = regexp.MustCompile(`--override[ =]+['"]?([a-z][\w.]*)=([^\s'"\]]*)`)
)

// addService adds a service's settings if it is a node, and the node too unless its id is still to be guessed.
func (d *Definition) addService(at scenario.Position, s types.ServiceConfig, written service) (Node, error) {
	image := append(kafkaImage.FindStringSubmatch(s.Image), "", "", "")
	name, tag := strings.ToLower(image[1]), image[2]
	values := settingsOf(s.Environment, name)
	for _, match := range override.FindAllStringSubmatch(fmt.Sprint(written.Command), -1) {
		values[match[1]] = match[2]
	}
	id, roles := cmp.Or(values["node.id"], values["broker.id"]), strings.ToLower(values["process.roles"])
	listens := values["listeners"]+values["advertised.listeners"] != ""
	asShipped := name != "" && written.Command == nil && written.Entrypoint == nil
	if !asShipped && roles == "" && (!listens || id+values["zookeeper.connect"] == "") {
		return Node{}, nil
	}
	d.ZooKeeper = d.ZooKeeper || roles == "" && values["zookeeper.connect"] != ""
	if !d.runs(versionOf(name, tag)) {
		d.assumef("An image's name does not tell its version of Kafka.")
	}
	if written.EnvFile != nil || strings.Contains(fmt.Sprint(written.Volumes), ".properties") {
		d.assumef("The files that a node's env_file or volumes name are not opened, and are assumed to set nothing. Give any server.properties among them too.")
	}
	lines := map[string]int{}
	for setting := range values {
		lines[setting] = at.Line
	}
	d.Settings = append(d.Settings, brokerconfig.FromManifest(at.File, values, lines))
	node := Node{ID: 1, Broker: roles == "" || strings.Contains(roles, "broker"), Controller: strings.Contains(roles, "controller"), Guessed: id == "" || id == "-1"}
	if node.Guessed {
		return node, nil
	}
	number, err := strconv.ParseUint(id, 10, 31)
	if err != nil || !node.Broker && !node.Controller {
		return node, input.Errorf(at.File, at.Line, "this node needs a whole number as its id, and broker or controller among its roles: give the output of `docker compose config`")
	}
	node.ID = scenario.NodeID(number)
	return node, d.addNodes(at, node)
}

// settingsOf reads variables as the image's scripts do. Bitnami's take only those that begin with KAFKA_CFG_.
func settingsOf(env types.MappingWithEquals, image string) map[string]string {
	prefix := "KAFKA_"
	for name := range env {
		if strings.HasPrefix(image, "bitnami") || image == "" && strings.HasPrefix(name, "KAFKA_CFG_") {
			prefix = "KAFKA_CFG_"
		}
	}
	values := map[string]string{}
	for name, value := range env {
		if name == "KAFKA_BROKER_ID" {
			name = prefix + "BROKER_ID"
		}
		if rest, ok := strings.CutPrefix(name, prefix); ok && !launcherVariable.MatchString(rest) {
			values[strings.ToLower(underscores.Replace(rest))] = strings.TrimSpace(*cmp.Or(value, new("")))
		}
	}
	return values
}

// versionOf returns the version of Kafka in an image. Confluent Platform 7.N has Kafka 3.N, and 8.N has 4.N.
func versionOf(image, tag string) string {
	var major, minor int
	switch _, err := fmt.Sscanf(tag, "%d.%d", &major, &minor); {
	case err != nil:
		return ""
	case strings.HasPrefix(image, "wurstmeister"):
		return tag[strings.Index(tag, "-")+1:]
	case !strings.HasPrefix(image, "confluentinc"):
		return tag
	case major >= 7:
		return fmt.Sprintf("%d.%d", major-4, minor)
	case major == 6:
		return fmt.Sprintf("2.%d", 6+minor)
	case major == 5:
		return fmt.Sprintf("2.%d", minor)
	}
	return "1.1"
}
