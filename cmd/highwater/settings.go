package main

import (
	"context"

	"highwater/harness"
)

// checkSettings has Kafka check the settings of each job before anything starts, and prints each warning once.
func (o *output) checkSettings(ctx context.Context, engine *harness.Engine, jobs ...harness.Job) error {
	type subject struct{ scenario, kafka, elr string }
	checked, said := map[subject]bool{}, map[string]bool{}
	for _, job := range jobs {
		key := subject{job.Scenario.Name, job.Kafka.String(), job.ELR}
		if checked[key] {
			continue
		}
		checked[key] = true
		warnings, err := engine.CheckSettings(ctx, job.Scenario, job.RunOptions)
		for _, warning := range warnings {
			if !said[warning] {
				o.warn(warning)
			}
			said[warning] = true
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *output) warn(warning string) { o.say("Warning: %s", warning) }
