//go:build live

package harnesstest_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/harness/harnesstest"
	. "highwater/harness/harnesstest/matchers"
)

func TestLiveFromGinkgo(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "orders")
}

var _ = It("takes writes until the ISR is below its floor", func() {
	cluster := harnesstest.Start(GinkgoTB(), harness.Brokers(3))
	orders := cluster.Topic("orders", harness.Replicas(1, 2, 3), harness.MinISR(2))
	cluster.Kill(3)
	Eventually(orders).Should(HaveISR(1, 2))
	Expect(orders).NotTo(HaveISR(1, 2, 3))
	Expect(orders.Produce("O1")).To(Equal("ok"))

	cluster.Do("alter: {config: {min.insync.replicas: 3}}")
	Expect(orders.Produce("O2")).To(Equal("NOT_ENOUGH_REPLICAS"))
	Expect(orders).To(And(HaveLeader(1), HaveHighWatermark(1)))
})

var _ = It("keeps a replica eligible when it leaves an ISR at its floor", func() {
	cluster := harnesstest.Start(GinkgoTB(), harness.Brokers(2))
	events := cluster.Topic("events", harness.Partitions(4, 2), harness.MinISR(2))
	Expect(events.State()).To(HaveLen(4))
	Expect(events).NotTo(HaveELR(2))
	cluster.Kill(2)
	Eventually(events).Should(And(HaveISR(1), HaveELR(2)))
})
