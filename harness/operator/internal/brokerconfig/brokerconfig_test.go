package brokerconfig

import (
	"fmt"
	"strings"
	"testing"

	"highwater/model/forecast"
)

func racksOf(c *forecast.Cluster) (text string) {
	for _, b := range c.Brokers {
		text += fmt.Sprintf("%d%s ", b.ID, b.Rack)
	}
	return text
}

var rackFiles = []string{
	"eu-1a=1,2 eu-1b=3", "eu-1a=1,2,eu-1b=3", "eu-1a = 1, 2; eu-1b = 3", "# zones\neu-1a=1,2\n\neu-1b=3 # new\n",
	"racks:\n  eu-1a: [1, 2]\n  eu-1b: [3]\n", "---\neu-1a:\n  - 1\n  - 2\neu-1b:\n  - 3\n",
	"{\n  \"eu-1a\": [\n    1,\n    2\n  ],\n  \"eu-1b\": [3]\n}\n", `{"1": "eu-1a", "2": "eu-1a", "3": "eu-1b"}`,
	"1=eu-1a,2=eu-1a,3=eu-1b", "1 eu-1a\n2\teu-1a\n3,eu-1b\n", "Rack;Broker\neu-1a;1\neu-1a;2\neu-1b;3\n", "eu-1a 1 2\neu-1b 3\n",
	"ID HOST PORT RACK STATE\n1 h1 9092 eu-1a unfenced\n2 h2 9092 eu-1a unfenced\n3 h3 9092 eu-1b fenced\n",
	"h1:9092 (id: 1 rack: eu-1a) -> (\n\tProduce(0): 0 to 9\n)\nh2:9092 (id: 2 rack: eu-1a isFenced: false) -> (\nh3:9092 (id: 3 rack: eu-1b) -> (\n",
}

func TestRacksInEveryForm(t *testing.T) {
	for _, text := range rackFiles {
		c := &forecast.Cluster{}
		if err := ApplyRacks(c, "f", text); err != nil || racksOf(c) != "1eu-1a 2eu-1a 3eu-1b " {
			t.Errorf("%q: got %q, %v", text, racksOf(c), err)
		}
	}
}

func TestBadRacks(t *testing.T) {
	for text, want := range map[string]string{
		"a=1\nb=1": "f:2:1: broker 1 is in rack a already", "1,2": "either number could be the broker",
		"a=1-3": "not a list of racks", "a=1,x": "not a list of racks", "": "no broker is given a rack", "1=${RACK}": "a rack's name",
	} {
		if err := ApplyRacks(&forecast.Cluster{}, "f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func apply(texts ...string) (*forecast.Cluster, error) {
	var files []*Properties
	for _, text := range texts {
		p, err := ParseProperties("f", text)
		if err != nil {
			return nil, err
		}
		files = append(files, p)
	}
	c := &forecast.Cluster{}
	return c, Apply(c, files)
}

const server = `# a broker
node.id = 1
broker.rack: a 
min.insync.replicas=2
replica.lag.time.max.ms=45000
ssl.key.password=hunter2
listener.name.x.plain.sasl.jaas.config=Module required \
  username="u"
  password="hunter2";
hunter2.broken.off
`

func TestServerProperties(t *testing.T) {
	c, err := apply(server, "broker.id=2\nbroker.rack=b\nmin.insync.replicas=10\n", "node.id=9\nprocess.roles=controller\nbroker.rack=c\n")
	if err != nil {
		t.Fatal(err)
	}
	if got := racksOf(c) + fmt.Sprint(c.Config); got != "1a 2b map[min.insync.replicas:10 replica.lag.time.max.ms:45000]" {
		t.Error(got)
	}
	all := fmt.Sprint(c)
	if strings.Contains(all, "hunter2") || !strings.Contains(all, "ssl.key.password") || !strings.Contains(all, "differ in min.insync.replicas (2, 10)") {
		t.Error(all)
	}
}

func TestBadServerProperties(t *testing.T) {
	for text, want := range map[string]string{
		"node.id=1\nmin.insync.replicas=2 # hunter2\n": "f:2:1: min.insync.replicas must be a whole number",
		"\nbroker.rack=a\n":                            "f:2:1: the file does not say which broker",
		"node.id=1\nMin.Insync.Replicas=2\n":           "f:2:1: Kafka ignores this setting",
		"a.b=1\nssl.key.password=hunter2\\uzz\n":       "f:2:1: this is not a Java properties file",
		"just words\n":                                 "no Kafka setting",
	} {
		if _, err := apply(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestARackIsReadWholeOrRefused(t *testing.T) {
	for text, want := range map[string]string{
		"broker,owner,rack\n1,data team,a\n2,web,b\n":   "1a 2b ",
		"broker,rack\n1,zu\u0308rich\n2,zürich\n":       "1zürich 2zürich ",
		"h:9092 (id: 1 rack: a isFenced: false) -> (\n": "1a ",
		"Broker ID,Rack\n1,east 1\n2,east 2\n":          "1east 1 2east 2 ",
		"1,Zone A\n2,Zone B\n":                          "1Zone A 2Zone B ",
		"h:9092 (id: 1 rack: east 1) -> (\n":            "1east 1 ",
		"broker,rack\n1,\n":                             "f:2:1: the rack of broker 1 is empty",
	} {
		c := &forecast.Cluster{}
		err := ApplyRacks(c, "f", text)
		if err == nil && racksOf(c) != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %q and %v, want %q", text, racksOf(c), err, want)
		}
	}
}

func FuzzRacks(f *testing.F) {
	for _, text := range rackFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := &forecast.Cluster{}
		if ApplyRacks(c, "f", text) == nil && (len(c.Brokers) == 0 || c.Brokers[0].Rack == "") {
			t.Errorf("accepted, with brokers %v", c.Brokers)
		}
	})
}

func FuzzServerProperties(f *testing.F) {
	f.Add(server)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := apply(text)
		if err != nil {
			return
		}
		for name, value := range c.Config {
			if err := forecast.CheckSetting(name, value); err != nil {
				t.Error(err)
			}
		}
	})
}
