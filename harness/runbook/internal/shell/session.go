package shell

import (
	"cmp"
	_ "embed" // for the shell's own files
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"highwater/harness/internal/launch/distribution"
	"highwater/harness/internal/proctree"
	"highwater/internal/text"
	"highwater/model/scenario"
)

var (
	//go:embed guard.bash
	guard string
	//go:embed prelude.bash
	prelude string
)

// QuickJVM suits commands that live for a second, and leaves the processor to the brokers, whose timers are short.
const QuickJVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.awt.headless=true"

// inherited is all that a block sees of the user's environment, which may well point at production.
var inherited = []string{"USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "JAVA_HOME"}

// Session is a scratch folder in which the blocks of one runbook run in turn.
type Session struct {
	bash, runbookDir string
	folder           *proctree.Folder
	// tools is the folder that the wrappers lead to.
	tools string
}

// Cluster is what a block is told of the cluster.
type Cluster struct {
	Bootstrap, Controllers []string
	// Tools is a folder with Kafka's commands, in the version that is running.
	Tools                    string
	Logs                     map[scenario.NodeID]string
	CAFile, ClientProperties string
}

// Open makes the folder. The caller must Close the session.
func Open(runbookDir string) (*Session, error) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		return nil, errors.New("a runbook's commands need bash, which is not on PATH: install it")
	}
	scratch, err := proctree.NewFolder("highwater-rehearsal-")
	if err != nil {
		return nil, err
	}
	s := &Session{bash: bash, folder: scratch, runbookDir: runbookDir}
	for _, folder := range []string{"private", "logs", "tmp", "home", "kafka/bin"} {
		err = errors.Join(err, os.MkdirAll(s.path(folder), 0o700))
	}
	err = cmp.Or(err, os.Symlink(s.path("kafka/bin"), s.path("home/bin")),
		os.WriteFile(s.path("private/prelude"), []byte(assign("highwater_private", s.path("private"))+prelude), 0o600))
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close removes the folder and whatever the blocks left in it.
func (s *Session) Close() error { return s.folder.Close() }

func (s *Session) path(name string) string { return filepath.Join(s.folder.Dir(), name) }

func assign(name, value string) string { return name + "=" + text.ShellQuote(value) + "\n" }

// wrap writes a wrapper for each command in tools. It also shadows the Kafka commands on the user's PATH: kcat is guarded, and the others are refused.
func (s *Session) wrap(tools string) error {
	wrapped := map[string]bool{}
	for i, folder := range append([]string{tools}, filepath.SplitList(os.Getenv("PATH"))...) {
		entries, err := os.ReadDir(folder)
		if err != nil && i == 0 {
			return err
		}
		for _, entry := range entries {
			name, target := entry.Name(), ""
			if wrapped[name] || !isKafkaCommand.MatchString(name) {
				continue
			}
			if wrapped[name] = true; i == 0 || isKcat(name) {
				target = filepath.Join(folder, name)
			}
			script := "#!" + s.bash + "\n" + assign("tool", name) + assign("real", target) + assign("private", s.path("private")) +
				assign("address_option", addressOption) + assign("broker_list_option", brokerListOption) +
				assign("kcat_option", kcatOption) + assign("address_setting", addressSetting) +
				assign("defaulting_tool", distribution.ToolWithDefaultAddress) + assign("defaulting_class", distribution.ClassWithDefaultAddress) + guard
			if err := os.WriteFile(s.path("kafka/bin/"+name), []byte(script), 0o700); err != nil {
				return err
			}
		}
	}
	return nil
}

// LogVariable returns the name of the variable that holds a node's log path.
func LogVariable(id scenario.NodeID) string { return "LOG_" + strings.ToUpper(scenario.NodeName(id)) }

// environment tells the wrappers of the cluster as it is now, and returns a block's variables.
func (s *Session) environment(cluster Cluster) ([]string, error) {
	if cluster.Tools != s.tools {
		if err := s.wrap(cluster.Tools); err != nil {
			return nil, err
		}
		s.tools = cluster.Tools
	}
	bootstrap, controllers := strings.Join(cluster.Bootstrap, ","), strings.Join(cluster.Controllers, ",")
	env := []string{
		"BOOTSTRAP=" + bootstrap, "CONTROLLERS=" + controllers, "LOGS=" + s.path("logs"), "RUNBOOK_DIR=" + s.runbookDir,
		"CA_FILE=" + cluster.CAFile, "CLIENT_PROPERTIES=" + cluster.ClientProperties,
		"KAFKA_HOME=" + s.path("kafka"), "KAFKA_JVM_PERFORMANCE_OPTS=" + QuickJVM,
		"HOME=" + s.path("home"), "TMPDIR=" + s.path("tmp"),
		fmt.Sprintf("PATH=%s%c%s", s.path("kafka/bin"), os.PathListSeparator, os.Getenv("PATH")),
	}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for id, log := range cluster.Logs {
		link := s.path("logs/node-" + scenario.NodeName(id) + ".log")
		if err := os.Symlink(log, link); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
		env = append(env, LogVariable(id)+"="+link)
	}
	return env, os.WriteFile(s.path("private/addresses"), []byte(bootstrap+"\n"+controllers+"\n"), 0o600)
}
