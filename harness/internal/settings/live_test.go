//go:build live

package settings

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/distribution"
	"highwater/harness/internal/launch/jdk"
	"highwater/model/scenario"
)

var update = flag.Bool("update", false, "write the model's list of settings again, from the jars of every supported version")

const knownPath = "../../../model/internal/kafka/settings_known.txt"

// askJars needs no prepared Kafka, so it starts no trial cluster.
func askJars(t *testing.T, version scenario.Version) answer {
	g := NewWithT(t)
	base, err := os.UserCacheDir()
	g.Expect(err).NotTo(HaveOccurred())
	v, err := distribution.ParseVersion(version.String())
	g.Expect(err).NotTo(HaveOccurred())
	jars, err := distribution.Resolve(t.Context(), cache.Cache{Dir: filepath.Join(base, "highwater"), Progress: func(s string) { t.Log(s) }}, v, distribution.Server)
	g.Expect(err).NotTo(HaveOccurred())
	java, err := jdk.Find(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	path, err := filepath.Abs("CheckSettings.java")
	g.Expect(err).NotTo(HaveOccurred())
	cmd := exec.CommandContext(t.Context(), java.Java(), "-XX:TieredStopAtLevel=1", "-cp", strings.Join(jars.Paths, ":"), path)
	cmd.Dir = t.TempDir()
	output, err := cmd.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", output)
	output, err = os.ReadFile(filepath.Join(cmd.Dir, "answer.txt"))
	g.Expect(err).NotTo(HaveOccurred())
	a, err := readAnswer(string(output))
	g.Expect(err).NotTo(HaveOccurred())
	return a
}

// The list has a line `scope name=default` for each setting, without the default where versions differ.
func TestLiveModelKnowsEverySetting(t *testing.T) {
	g := NewWithT(t)
	versions := []scenario.Version{scenario.NewestVersion()}
	if *update {
		versions = scenario.KnownVersions()
	}
	lines := map[string]string{}
	for _, version := range versions {
		a := askJars(t, version)
		g.Expect(a.broker).To(HaveKeyWithValue("min.insync.replicas", "1"))
		for scope, defaults := range map[string]map[string]string{"broker": merged(a.broker, a.dynamic), "topic": a.topic} {
			for name, value := range defaults {
				key := scope + " " + name
				if line, seen := lines[key]; !seen {
					lines[key] = key + "=" + value
				} else if line != key+"="+value {
					lines[key] = key
				}
			}
		}
	}
	if *update {
		g.Expect(os.WriteFile(knownPath, []byte(strings.Join(slices.Sorted(maps.Values(lines)), "\n")+"\n"), 0o644)).To(Succeed())
	}
	text, err := os.ReadFile(knownPath)
	g.Expect(err).NotTo(HaveOccurred())
	for line := range strings.SplitSeq(string(text), "\n") {
		if key, _, _ := strings.Cut(line, "="); line == key || line == lines[key] {
			delete(lines, key)
		}
	}
	g.Expect(lines).To(BeEmpty(), "run this test with -update")
}

func TestLiveKafkaJudgesSettings(t *testing.T) {
	launcher, err := launch.Open(t.Context(), launch.Options{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	defer launcher.Close()
	for _, c := range []struct{ name, cluster, topic, step, want string }{
		{"a value of the wrong type", "background.threads: 3, num.io.threads: many", "", "kill: 2", `s.yaml:1:43: .* refuses num.io.threads: "many" .*Not a number`},
		{"two values that conflict", "num.io.threads: 3, replica.fetch.wait.max.ms: 5000", "", "kill: 2", `s.yaml:1:39: .* refuses replica.fetch.wait.max.ms: .*replica.lag.time.max.ms`},
		{"a topic's name", "", "min.insync.replica: 1", "kill: 2", `s.yaml:2:38: .*did you mean min.insync.replicas\?`},
		{"a roll's value", "", "", "roll: {config: {log.cleanup.policy: tidy}}", `s.yaml:3:26: .* refuses log.cleanup.policy`},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := parse(t, "cluster: {config: {"+c.cluster+"}}\ntopics: {t: {replicas: [1], config: {"+c.topic+"}}}\nsteps: [{"+c.step+"}]")
			warnings, err := Check(t.Context(), launcher, s, scenario.NewestVersion(), scenario.NewestVersion())
			NewWithT(t).Expect(warnings).To(BeEmpty())
			NewWithT(t).Expect(err).To(And(BeAssignableToTypeOf(&scenario.Error{}), MatchError(MatchRegexp(c.want))))
		})
	}
}

const releasesPath = "../../operator/internal/releases/settings.tsv"

// The table has a line for each setting, with a column for each version. Without -update, the newest is checked.
func TestLiveUpgradeKnowsEachReleasesSettings(t *testing.T) {
	g, versions := NewWithT(t), scenario.KnownVersions()
	rows := map[string][]string{}
	for column, version := range versions {
		if !*update && version != scenario.NewestVersion() {
			continue
		}
		a := askJars(t, version)
		for scope, defaults := range map[string]map[string]string{"broker": merged(a.broker, a.dynamic), "topic": a.topic} {
			for name, value := range defaults {
				key := scope + "\t" + name
				if rows[key] == nil {
					rows[key] = slices.Repeat([]string{"(absent)"}, len(versions))
				}
				rows[key][column] = value
			}
		}
	}
	if *update {
		var table strings.Builder
		for _, key := range slices.Sorted(maps.Keys(rows)) {
			table.WriteString(key + "\t" + strings.Join(rows[key], "\t") + "\n")
		}
		g.Expect(os.WriteFile(releasesPath, []byte(table.String()), 0o644)).To(Succeed())
	}
	table, err := os.ReadFile(releasesPath)
	g.Expect(err).NotTo(HaveOccurred())
	saved := map[string]string{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); fields[len(fields)-1] != "(absent)" {
			saved[fields[0]+"\t"+fields[1]] = fields[len(fields)-1]
		}
	}
	for key, row := range rows {
		if newest := row[len(row)-1]; newest != "(absent)" {
			g.Expect(saved).To(HaveKeyWithValue(key, newest), "run this test with -update")
			delete(saved, key)
		}
	}
	g.Expect(saved).To(BeEmpty(), "run this test with -update")
}
