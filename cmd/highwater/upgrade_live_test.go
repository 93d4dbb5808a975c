//go:build live

package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/operator"
	"highwater/model/verdict"
)

func TestLiveTheRehearsalOfAnUpgradePasses(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	emitted := filepath.Join(dir, "upgrade.yaml")
	g.Expect(ask("upgrade", strimziCluster, "-", "--emit", emitted)).Error().NotTo(HaveOccurred())
	got := highwater(t, "run", emitted, "--strict", "--runtime", testRuntime, "--out", filepath.Join(dir, "out"))
	g.Expect(got.code).To(Equal(verdict.ExitOK), got.stdout+got.stderr)
}

func TestLiveTheNewVersionsJarsRefuseValuesAndClasses(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	const secured = "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerValidatorCallbackHandler"
	blockers := func(code int, properties, segment string) []string {
		topic := resource + "kind: KafkaTopic\nmetadata: {name: pay}\nspec: {config: {segment.bytes: " + segment + "}}\n"
		got := highwater(t, "upgrade", fileWith(t, dir, "server.properties", properties+"\nssl.key.password="+password+"\nmetric.reporters=com.example.Reporter"),
			fileWith(t, dir, "pay.yaml", topic), "--kafka", "3.9", "--json", "--fail-on", "blockers")
		g.Expect(got.code).To(Equal(code), got.stdout+got.stderr)
		g.Expect(got.stdout).NotTo(ContainSubstring(password))
		var answer operator.Upgrade
		g.Expect(json.Unmarshal([]byte(got.stdout), &answer)).To(Succeed())
		g.Expect(answer.NotCovered).To(ContainElement(ContainSubstring("com.example.Reporter")))
		return answer.Blockers
	}
	g.Expect(blockers(verdict.ExitFailed, "log.segment.bytes=1024\nremote.log.manager.copier.thread.pool.size=-1\nsasl.server.callback.handler.class="+secured, "2048")).To(ConsistOf(
		ContainSubstring("log.segment.bytes=1024 of the brokers"), ContainSubstring("pool.size=-1"), ContainSubstring("no class "+secured), ContainSubstring("=2048 of topic pay")))
	g.Expect(blockers(verdict.ExitOK, "log.segment.bytes=1048576\nsasl.server.callback.handler.class="+strings.Replace(secured, "secured.", "", 1), "1048576")).To(BeEmpty())
}

func TestLiveTheRehearsalOfAnUpgradeCatchesBugsThatItIsNotAimedAt(t *testing.T) {
	if testing.Short() {
		t.Skip("`make regressions` plays these, on releases that nothing else needs")
	}
	withRemoved := strings.Replace(strimziCluster, `message.format.version: "2.8"`, "message.downconversion.enable: false", 1)
	for _, c := range []struct{ name, definition, to, fails string }{
		{"KAFKA-20322", strimziCluster, "4.2.0", "commit the transaction of work-3"}, {"KAFKA-19851", withRemoved, "4.0.0", "INVALID_CONFIG"}, {"neither", withRemoved, "4.2.1", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, dir := NewWithT(t), t.TempDir()
			emitted := filepath.Join(dir, "upgrade.yaml")
			g.Expect(ask("upgrade", c.definition, "-", "--to", c.to, "--emit", emitted)).Error().NotTo(HaveOccurred())
			highwater(t, "run", emitted, "--kafka", c.to, "--runtime", testRuntime, "--out", filepath.Join(dir, "out"))
			run := readReport(t, filepath.Join(dir, "out")).Runs[0]
			if t.Log(run.Summary); c.fails == "" {
				g.Expect(run.Outcome).To(Equal(verdict.Passed))
			} else {
				g.Expect(run).To(And(HaveField("Outcome", BeElementOf(verdict.Failed, verdict.Diverged)), HaveField("Summary", ContainSubstring(c.fails))))
			}
		})
	}
}
