package specs

import (
	"fmt"

	"highwater/harness"
	"highwater/model/scenario"
)

// Option changes what Describe plays, or how.
type Option func(*config)

type config struct {
	kafka           []string
	engine          harness.Options
	run             harness.RunOptions
	only            func(harness.Job) bool
	allowIncomplete bool
}

// Kafka chooses releases such as "4.4.0", or lines such as "3.9". The default is the newest.
func Kafka(versions ...string) Option {
	return func(c *config) { c.kafka = append(c.kafka, versions...) }
}

// ELR turns eligible leader replicas "on" or "off". The default is the version's own.
func ELR(setting string) Option { return func(c *config) { c.run.ELR = setting } }

// Using says where Kafka comes from, and whether nodes are containers or processes.
func Using(options harness.Options) Option { return func(c *config) { c.engine = options } }

// SaveIn keeps each run's trace and logs under a folder, which `highwater report` can render.
func SaveIn(dir string) Option { return func(c *config) { c.run.Dir = dir } }

// RunCommands lets `app` steps run their commands, with the test's rights.
func RunCommands() Option { return func(c *config) { c.run.RunCommands = true } }

// Only leaves out the runs for which keep is false.
func Only(keep func(harness.Job) bool) Option { return func(c *config) { c.only = keep } }

// AllowIncomplete skips the outcome's spec of a run that passed although some of it was not judged. By default that spec fails.
func AllowIncomplete() Option { return func(c *config) { c.allowIncomplete = true } }

func (c config) versions() ([]scenario.Version, error) {
	if c.kafka == nil {
		return []scenario.Version{scenario.NewestVersion()}, nil
	}
	versions := make([]scenario.Version, len(c.kafka))
	for i, text := range c.kafka {
		var err error
		if versions[i], err = scenario.ParseVersion(text); err != nil {
			return nil, fmt.Errorf("specs.Kafka: %w", err)
		}
	}
	return versions, nil
}
