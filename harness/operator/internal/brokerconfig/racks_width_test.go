package brokerconfig

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/forecast"
)

func TestADelimiterInsideACellNeverShiftsTheRack(t *testing.T) {
	g := NewWithT(t)
	for _, host := range []string{"kafka\tone", `"kafka,one"`, "kafka;one"} {
		g.Expect(ApplyRacks(&forecast.Cluster{}, "r.csv", "broker,host,rack\n1,"+host+",a\n")).To(MatchError(HavePrefix("r.csv:2:1: this row has more cells")))
	}
	g.Expect(ApplyRacks(&forecast.Cluster{}, "r.csv", "broker,host,rack\n1,kafka one,a,,\n")).To(Succeed())
}
