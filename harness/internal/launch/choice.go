package launch

import (
	"fmt"
	"os/exec"

	"highwater/harness/internal/launch/engine"
	"highwater/harness/internal/launch/jdk"
)

type choice struct {
	runtime Runtime
	network Network
	reason  string
}

// choose prefers containers, and takes processes where containers are impossible or unlikely to work.
func (m *machine) choose() (choice, error) {
	o := m.options
	if o.Runtime == Process {
		if m.javaErr != nil {
			return choice{}, fmt.Errorf("cannot run Kafka as local processes: %w; %s", m.javaErr, jdk.Remedy)
		}
		return choice{Process, Host, "Nodes are local JVM processes, as asked."}, nil
	}

	insists := o.Runtime == Docker || o.Image != "" || o.Network == Bridge
	obstacle, remedy := m.containerObstacle(insists)
	switch {
	case obstacle == "":
		network := o.Network
		if network == NetworkAuto {
			network = Bridge
			if m.engine.Place == engine.Local {
				network = Host
			}
		}
		return choice{Docker, network, fmt.Sprintf("Nodes are containers on the %s network: Docker %s answers, and is %s.",
			network, m.engine.Version, m.engine.Place)}, nil
	case insists:
		return choice{}, fmt.Errorf("cannot run Kafka in containers: %s; %s", obstacle, remedy)
	case m.javaErr != nil:
		return choice{}, fmt.Errorf("cannot run Kafka: %s, and %w; %s; or %s", obstacle, m.javaErr, remedy, jdk.Remedy)
	}
	return choice{Process, Host, "Nodes are local JVM processes, because " + obstacle + "."}, nil
}

// containerObstacle is empty if containers should be used. One who insists is spared the mere doubts.
func (m *machine) containerObstacle(insists bool) (obstacle, remedy string) {
	switch o := m.options; {
	case m.engineErr != nil && o.Runtime == Docker && o.Image == "" && o.Network != Bridge:
		return m.engineErr.Error(), engine.Remedy + "; or use --runtime process"
	case m.engineErr != nil:
		return m.engineErr.Error(), engine.Remedy
	case m.home != nil && !m.canMakeImage():
		return "putting --kafka-home in a container needs Linux and a JDK with jlink", "install one, or use --runtime process"
	case insists:
		return "", ""
	case m.engine.Place == engine.Elsewhere:
		return "the Docker engine is on another host, which may not see this one's files", "try --runtime docker"
	case m.engine.Place == engine.Rootless && m.javaErr == nil:
		return "a rootless Docker engine keeps containers from the relay by default", ""
	case m.engine.Snap:
		return "Docker from a snap refuses containers that may gain no privileges", "install Docker in another way"
	case m.engine.Place == engine.VM && m.canRunProcesses():
		return "the Docker engine is in a virtual machine, which may go on seeing files that a fault has changed", ""
	case !m.canMakeImage() && m.canRunProcesses():
		return "this JDK cannot make an image, which takes jlink and its jmods", ""
	}
	return "", ""
}

func (m *machine) canMakeImage() bool { return m.javaErr == nil && m.java.CanMakeImage(m.store) }

// canRunProcesses reports whether there is a Java to run Kafka, and a way to get its jars.
func (m *machine) canRunProcesses() bool {
	_, err := exec.LookPath("mvn")
	return m.javaErr == nil && (err == nil || m.home != nil)
}
