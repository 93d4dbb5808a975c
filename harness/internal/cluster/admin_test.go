package cluster

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/model/scenario"
)

func TestRequestsSuitTheOldestController(t *testing.T) {
	newest := scenario.NewestVersion()
	for _, oldest := range scenario.KnownVersions() {
		versions := requestVersions([]scenario.Version{newest, oldest})
		reassign, _ := versions.LookupMaxKeyVersion(kmsg.AlterPartitionAssignments.Int16())
		NewWithT(t).Expect(reassign > 0).To(Equal(oldest.AtLeast(4, 1)), oldest.String())
		NewWithT(t).Expect(versions.HasKey(kmsg.UnregisterBroker.Int16())).To(BeTrue())
	}
}
