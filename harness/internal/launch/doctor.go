package launch

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"

	"highwater/harness/internal/launch/engine"
	"highwater/harness/internal/launch/jdk"
)

// Finding is one fact about this machine. Remedy is set when it is not OK.
type Finding struct {
	Name   string
	OK     bool
	Detail string
	Remedy string
}

// roomNeeded is enough for one version, and the data of a cluster under load.
const roomNeeded = 1 << 30

// Doctor says what this machine has and lacks, and starts nothing. The last finding, "runtime", is the verdict:
// Kafka can run when it is OK, even if others are not.
func Doctor(ctx context.Context, options Options) []Finding {
	m, err := survey(ctx, options, options.Runtime != Process)
	if err != nil {
		return []Finding{{Name: "runtime", Detail: err.Error(), Remedy: "correct that, and ask again"}}
	}
	defer m.close()

	var findings []Finding
	switch {
	case m.engineErr != nil:
		findings = append(findings, Finding{Name: "docker", Detail: m.engineErr.Error(), Remedy: engine.Remedy})
	case m.engine != nil:
		findings = append(findings, Finding{Name: "docker", OK: true, Detail: fmt.Sprintf("engine %s, %s", m.engine.Version, m.engine.Place)})
	}
	java := Finding{Name: "java", OK: true, Detail: m.java.Version + " in " + m.java.Home}
	if m.javaErr != nil {
		java = Finding{Name: "java", Detail: m.javaErr.Error(), Remedy: jdk.Remedy}
	}
	maven := Finding{Name: "maven", Detail: "mvn is not on PATH", Remedy: "install Maven, or name an unpacked release with --kafka-home"}
	if path, err := exec.LookPath("mvn"); err == nil {
		maven = Finding{Name: "maven", OK: true, Detail: path}
	}
	store := m.checkCache(ctx)
	return append(findings, java, maven, store, m.verdict(maven, store))
}

func freeBytes(path string) (uint64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(path, &disk)
	return disk.Bavail * uint64(disk.Bsize), err
}

func (m *machine) checkCache(ctx context.Context) Finding {
	finding := Finding{Name: "cache", Remedy: "free some space, or choose another cache folder"}
	probe, err := beginRun(ctx, m.store)
	if err == nil {
		err = probe.end()
	}
	var free uint64
	if err == nil {
		free, err = freeBytes(m.store.Dir)
	}
	if err != nil {
		finding.Detail = err.Error()
		return finding
	}
	finding.Detail = fmt.Sprintf("%s, with %.1f GiB free", m.store.Dir, float64(free)/(1<<30))
	if free >= roomNeeded {
		finding.OK, finding.Remedy = true, ""
	}
	return finding
}

func (m *machine) verdict(maven, store Finding) Finding {
	chosen, err := m.choose()
	switch {
	case err != nil:
		return Finding{Name: "runtime", Detail: "Kafka cannot run here.", Remedy: err.Error()}
	case !store.OK:
		return Finding{Name: "runtime", Detail: "The cache folder cannot hold Kafka.", Remedy: store.Remedy}
	}
	source := "Apache's jars, through Maven"
	switch {
	case m.home != nil:
		source = fmt.Sprintf("%s (version %s)", m.options.KafkaHome, m.home.Version)
	case m.options.Image != "":
		source = "the image " + m.options.Image
	case chosen.runtime == Docker && (!maven.OK || !m.canMakeImage()):
		source = "the image " + officialImage
	case !maven.OK:
		return Finding{Name: "runtime", Detail: chosen.reason + " Only versions that are in the cache can run.", Remedy: maven.Remedy}
	}
	return Finding{Name: "runtime", OK: true, Detail: chosen.reason + " Kafka comes from " + source + "."}
}
