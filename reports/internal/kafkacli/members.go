package kafkacli

import (
	"cmp"
	"fmt"

	"highwater/model/scenario"
)

// aimedAt returns the id of the node that the step's request named.
func (s step) aimedAt(targets scenario.Targets) string {
	for _, e := range s.events {
		if e.Request != nil && e.Request.Node != nil {
			return fmt.Sprint(*e.Request.Node)
		}
	}
	if len(targets) == 1 && targets[0].Kind == scenario.TargetNode {
		return fmt.Sprint(targets[0].Node)
	}
	return `"$NODE_ID"`
}

func (s step) unregister(a scenario.Unregister) []string {
	return []string{"kafka-cluster.sh unregister" + bootstrap + " --id " + s.aimedAt(a.Broker)}
}

func (s step) finalize(a scenario.Finalize) []string {
	release := cmp.Or(a.Release, s.run.Kafka)
	switch {
	case a.Level != 0:
		return []string{fmt.Sprintf("kafka-features.sh%s upgrade --feature %s=%d # %s", bootstrap, scenario.MetadataFeature, a.Level, a)}
	case s.run.Kafka.AtLeast(4, 0):
		return []string{fmt.Sprintf("kafka-features.sh%s upgrade --release-version %d.%d", bootstrap, release.Major, release.Minor)}
	}
	return []string{fmt.Sprintf("kafka-features.sh%s upgrade --metadata %d.%d", bootstrap, release.Major, release.Minor)}
}

func (s step) addController(a scenario.AddController) []string {
	return []string{"# on " + s.nodes(a.Controller) + ", once it has caught up", "kafka-metadata-quorum.sh" + bootstrap + " --command-config server.properties add-controller"}
}

func (s step) removeController(a scenario.RemoveController) []string {
	return []string{
		"kafka-metadata-quorum.sh" + bootstrap + " describe --replication",
		"kafka-metadata-quorum.sh" + bootstrap + " remove-controller --controller-id " + s.aimedAt(a.Controller) + ` --controller-directory-id "$DIRECTORY_ID"`,
	}
}
