package forecasttext

import (
	"testing"

	. "github.com/onsi/gomega"

	"fmt"
	"strings"

	"highwater/model/forecast"
	"highwater/model/scenario"
)

func TestAnOfflinePartitionIsExplainedFirstOnAShortPage(t *testing.T) {
	g, f := NewWithT(t), &forecast.Forecast{}
	for i := range 1000 {
		name := fmt.Sprint("orders-", i)
		f.AtMinISR, f.Details = append(f.AtMinISR, name), append(f.Details, forecast.Detail{Partition: name, Leader: 1})
	}
	f.Details = append(f.Details, forecast.Detail{Partition: "last-0", Leader: scenario.NoLeader, Replicas: []forecast.NodeID{1, 2, 3}, CleanLeaders: []forecast.NodeID{2, 3}})
	page := Forecast(f)
	g.Expect(strings.Join(strings.Fields(page), " ")).To(ContainSubstring("Why - last-0 has no leader. Of replicas 1,2,3, it can be led cleanly by 2 or 3."))
	g.Expect(page).To(ContainSubstring("and 995 more"))
	g.Expect(strings.Count(page, "\n")).To(BeNumerically("<", 30))
}
