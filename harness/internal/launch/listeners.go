package launch

import (
	"fmt"
	"strings"
)

// Listener is the name of a Kafka listener.
type Listener string

// A broker has the first two listeners, and a controller the third.
const (
	Client      Listener = "CLIENT"
	Replication Listener = "REPL"
	Controller  Listener = "CONTROLLER"
)

func (s NodeSpec) listeners() []Listener {
	var listeners []Listener
	if s.Broker {
		listeners = append(listeners, Client, Replication)
	}
	if s.Controller {
		listeners = append(listeners, Controller)
	}
	return listeners
}

// Reserved reports whether a key decides a node's identity, listeners or storage. Start refuses these in Boot.
func Reserved(key string) bool {
	switch key {
	case "node.id", "broker.id", "process.roles", "listeners", "listener.security.protocol.map",
		"controller.listener.names", "inter.broker.listener.name", "log.dirs", "log.dir", "metadata.log.dir":
		return true
	}
	return false
}

// ownProperties are the reserved settings of a node whose folder it sees as dir.
func ownProperties(spec NodeSpec, dir string, listeners []string) map[string]string {
	properties := map[string]string{
		"node.id":                        fmt.Sprint(spec.ID),
		"listeners":                      strings.Join(listeners, ","),
		"listener.security.protocol.map": fmt.Sprintf("%s:PLAINTEXT,%s:PLAINTEXT,%s:PLAINTEXT", Client, Replication, Controller),
		"controller.listener.names":      string(Controller),
		"log.dirs":                       dir + "/" + dataName,
	}
	var roles []string
	if spec.Broker {
		roles = append(roles, "broker")
		properties["inter.broker.listener.name"] = string(Replication)
	}
	if spec.Controller {
		roles = append(roles, "controller")
	}
	properties["process.roles"] = strings.Join(roles, ",")
	return properties
}
