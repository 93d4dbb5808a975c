package releases

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestTheTableHasAColumnForEachLine(t *testing.T) {
	g := NewWithT(t)
	g.Expect(rows()[Broker]).To(HaveEach(HaveLen(len(scenario.KnownVersions()))))
	g.Expect(Defaults(Broker, scenario.Version{Major: 3, Minor: 9})).To(And(HaveKey("zookeeper.connect"), HaveKeyWithValue("num.recovery.threads.per.data.dir", "1")))
	g.Expect(Defaults(Broker, scenario.Version{Major: 4})).To(And(Not(HaveKey("zookeeper.connect")), HaveKeyWithValue("num.recovery.threads.per.data.dir", "2")))
	g.Expect(Known(Topic, "message.format.version")).To(BeTrue())
	g.Expect(Known(Topic, "zookeeper.connect")).To(BeFalse())
}
