package page

import (
	"testing"

	. "github.com/onsi/gomega"

	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"strings"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

func TestOnePackerPacksEachRunWhole(t *testing.T) {
	g, p := NewWithT(t), newPacker()
	for _, id := range []string{"</script>", "second"} {
		packed, err := p.packRun(&verdict.Run{ID: id})
		g.Expect(string(packed), err).To(MatchRegexp(`^[A-Za-z0-9+/=]+$`))
		unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(string(packed))))
		g.Expect(err).NotTo(HaveOccurred())
		var run struct{ ID string }
		g.Expect(json.NewDecoder(unzipped).Decode(&run)).To(Succeed())
		g.Expect(run.ID).To(Equal(id))
	}
}

func TestLoadsUnderOtherFaultsHaveOtherConditions(t *testing.T) {
	g := NewWithT(t)
	down := &verdict.Picture{Nodes: []verdict.NodePicture{{Process: verdict.Down}}}
	g.Expect(loadConditions(scenario.Load{Rate: 50}, &verdict.Picture{})).To(Equal("At 50 records a second"))
	g.Expect(loadConditions(scenario.Load{Rate: 50}, down)).To(Equal("At 50 records a second, with 0 down"))
}
