package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/trace"
	"highwater/model/verdict"
)

// Every planted secret begins with canary, so one that was clipped is found too.
const canary = "zq7x"

// packedText is gzip in base64, as the HTML report has its data.
var packedText = regexp.MustCompile(`H4sI[A-Za-z0-9+/=]+`)

// holdsCanary looks through whatever is packed, and across the breaks of wrapped lines.
func holdsCanary(g *WithT, data []byte) bool {
	if unpacker, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		unpacked, err := io.ReadAll(unpacker)
		g.Expect(err).NotTo(HaveOccurred())
		return holdsCanary(g, unpacked)
	}
	for _, text := range packedText.FindAll(data, -1) {
		if packed, err := base64.StdEncoding.DecodeString(string(text)); err == nil && holdsCanary(g, packed) {
			return true
		}
	}
	return bytes.Contains(bytes.Join(bytes.Fields(packedText.ReplaceAll(data, nil)), nil), []byte(canary))
}

// searchFiles returns the names of all files under a folder, and of those that hold a planted secret.
func searchFiles(g *WithT, dir string) (all, leaking []string) {
	g.Expect(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if all = append(all, entry.Name()); holdsCanary(g, data) || strings.Contains(path, canary) {
			leaking = append(leaking, entry.Name())
		}
		return err
	})).To(Succeed())
	return all, leaking
}

var reportFiles = []string{"report.json", "report.md", "report.html", "junit.xml"}

// expectNoSecret searches all that a command printed, and a folder that must have some files.
func expectNoSecret(t *testing.T, got outcome, code int, dir string, files ...string) {
	t.Helper()
	g, printed := NewWithT(t), got.stdout+got.stderr
	g.Expect(got.code).To(Equal(code), printed)
	g.Expect(holdsCanary(g, []byte(printed))).To(BeFalse(), printed)
	all, leaking := searchFiles(g, dir)
	g.Expect(all).To(ContainElements(files))
	g.Expect(leaking).To(BeEmpty())
}

func TestTheSearchFindsASecretInPackedData(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	// Nothing marks this comment as a secret, and only the HTML report's packed data has it.
	given := fileWith(t, t.TempDir(), "a.yaml", "# "+canary+"\n"+oneTopic+"  - kill: 1\n")
	g.Expect(highwater(t, "predict", given, "--out", out).code).To(BeZero())
	g.Expect(os.ReadFile(filepath.Join(out, "report.html"))).NotTo(ContainSubstring(canary))
	g.Expect((&trace.Trace{Scenario: strings.Repeat(canary, 100)}).WriteFile(filepath.Join(out, "trace.json.gz"))).To(Succeed())
	fileWith(t, out, "runs/a/wrapped.txt", canary[:2]+"\n    "+canary[2:])
	_, leaking := searchFiles(g, out)
	g.Expect(leaking).To(ConsistOf("report.html", "trace.json.gz", "wrapped.txt"))
}

const securedCluster = `
cluster:
  brokers: 1
  security: {protocol: SASL_PLAINTEXT, users: {app: zq7x-login}}
  config: {ssl.key.password: zq7x-setting}
topics: {orders: {replicas: [1]}}
`

const appsWithSecrets = securedCluster + `
steps: # The app logs in with zq7x-login.
  - app:
      name: writer
      wait: true
      env: {ANY: zq7x-variable, N: 1, TOPIC: orders}
      run: |
        echo $ANY $TOPIC $N; cat $CLIENT_PROPERTIES
        echo record | kcat -P -b $BOOTSTRAP -t $TOPIC -X security.protocol=SASL_PLAINTEXT -X sasl.mechanism=PLAIN \
          -X sasl.username=app -X sasl.password=zq7x-login
    expect: {client: writer, acknowledged: 1, hw: 1}
  - app: {name: flood, wait: true, run: 'echo first; yes $MY_SECRET | head -n 2000000; echo last'}
  - app: {name: early, wait: true, run: 'echo a line clipped within the word after --token zq7x-flag-of-some-length $MY_SECRET; exit 3'}
    expect: {result: ok}
`

const commandsWithSecrets = "```sh\nexport PW=zq7x-assigned\necho $PW | tr -d '\\n'\n" +
	"echo 'SCRAM-SHA-256=[password=zq7x-scram]' postgres://bob:zq7x-url@db/x\n```\n\n" +
	"Or try `kcat -b k:9092 -X a=aaaaaaaaaaaaaaaaaaaaaa -X sasl.password=zq7x-sentence -L`.\n\n"

const runbookWithSecrets = "# Rotate\n\n```highwater" + securedCluster + "```\n\n" + commandsWithSecrets +
	"```sh\ncat $CLIENT_PROPERTIES; echo $MY_SECRET $PW\ntest -z --token=zq7x-failing\n```\n\n```output\nzq7x-assigned\n```\n"

const pageWithSecrets = "# Rotate\n\n" + commandsWithSecrets + "```sh\necho <new password> --secret <other>\n" +
	"curl -u admin:zq7x-curl http://127.0.0.1:1/\nkcat -b k:9092 -X sasl.password=zq7x-kcat -t $PW -C -e -p 5\n```\n"

func pageFlags(t *testing.T) []string {
	return []string{"--setup", fileWith(t, t.TempDir(), "setup.yaml", securedCluster), "--var", "new-password=zq7x-var", "--var", "other=zq7x-other"}
}

func TestNoSecretIsSavedOrShownWithoutACluster(t *testing.T) {
	t.Setenv("MY_SECRET", canary+"-inherited")
	in := t.TempDir()
	apps, book := fileWith(t, in, "apps.yaml", appsWithSecrets), fileWith(t, in, "book.md", runbookWithSecrets)
	page := append([]string{"rehearse", fileWith(t, in, "page.md", pageWithSecrets), "--dry-run"}, pageFlags(t)...)
	searched := fileWith(t, in, "searched.yaml", strings.NewReplacer("brokers: 1", "brokers: 3", "[1]", "[1, 2, 3]").Replace(securedCluster))
	server := fileWith(t, in, "server.properties", "process.roles=broker,controller\nnode.id=1\nssl.key.password=zq7x-key\nvendor.api.token=zq7x-vendor\n"+
		`listener.name.a.plain.sasl.jaas.config=a.PlainLoginModule required user_app="zq7x-jaas";`+"\n")
	topics := fileWith(t, in, "topics.txt", "Topic: orders\tPartitionCount: 1\tReplicationFactor: 1\tConfigs: vendor.secret=zq7x-topic\n"+
		"\tTopic: orders\tPartition: 0\tLeader: 1\tReplicas: 1\tIsr: 1\n")
	log := fileWith(t, in, "server.log", "[2025-01-01 10:00:00,000] ERROR Cannot log in with password=zq7x-log (kafka.Kafka$)\n"+
		"[2025-01-01 10:00:01,000] INFO [Partition orders-0 broker=1] Shrinking ISR from 1,2 to 1. token=zq7x-line (kafka.cluster.Partition)\n")
	for name, c := range map[string]struct {
		args  []string
		code  int
		files []string
	}{
		"consent":  {args: []string{"run", apps, "--out", "OUT"}, code: verdict.ExitBadInput},
		"predict":  {args: []string{"predict", apps, "--out", "OUT"}, code: verdict.ExitNothingShown, files: reportFiles},
		"explore":  {args: []string{"explore", searched, "--goal", "lost-ack", "--acks", "1", "--out", "OUT"}, code: verdict.ExitFailed, files: []string{"found.yaml"}},
		"runbook":  {args: []string{"rehearse", book, "--dry-run"}},
		"page":     {args: page},
		"import":   {args: []string{"import", server, topics, "--kafka", "3.9", "--out", "OUT/a.yaml"}, files: []string{"a.yaml"}},
		"upgrade":  {args: []string{"upgrade", server, topics, "--kafka", "3.9", "--no-jars", "--emit", "OUT/a.yaml"}, files: []string{"a.yaml"}},
		"whatif":   {args: []string{"whatif", server, topics, "--kafka", "3.9", "--down", "1", "--emit", "OUT/a.yaml"}, files: []string{"a.yaml"}},
		"diagnose": {args: []string{"diagnose", log}},

		"upgrade of a scenario": {args: []string{"upgrade", searched, "--kafka", "3.9", "--no-jars", "--emit", "OUT/a.yaml"}, files: []string{"a.yaml"}},
		"whatif of a scenario":  {args: []string{"whatif", searched, "--down", "1", "--emit", "OUT/a.yaml"}, files: []string{"a.yaml"}},
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			var args []string
			for _, arg := range c.args {
				args = append(args, strings.Replace(arg, "OUT", out, 1))
			}
			expectNoSecret(t, highwater(t, args...), c.code, out, c.files...)
			expectNoSecret(t, highwater(t, append(args, "--json")...), c.code, out, c.files...)
		})
	}
}
