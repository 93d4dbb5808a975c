package launch

import (
	"fmt"
	"strings"
)

// Listener is the name of a Kafka listener.
type Listener string

// A broker has the first two listeners, and a controller the third. Secured is for outside clients of a cluster that has security.
const (
	Client      Listener = "CLIENT"
	Replication Listener = "REPL"
	Controller  Listener = "CONTROLLER"
	Secured     Listener = "SECURED"
)

// AppListener returns the listener of the app in a slot, counted from 1.
func AppListener(slot int) Listener { return Listener(fmt.Sprint("APP", slot)) }

// ForClients reports whether clients connect to the listener, and not other nodes.
func (l Listener) ForClients() bool { return l != Replication && l != Controller }

// Listeners returns all that the node has.
func (s NodeSpec) Listeners() []Listener {
	var listeners []Listener
	if s.Broker {
		listeners = append([]Listener{Client, Replication}, s.Guests...)
	}
	if s.Controller {
		listeners = append(listeners, Controller)
	}
	return listeners
}

// isReserved reports whether a key decides a node's identity, listeners or storage. Start refuses these in Boot.
func isReserved(key string) bool {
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
		"log.dirs":                       dir + "/" + strings.Join(spec.disks(), ","+dir+"/"),
	}
	if spec.Disks > 1 {
		properties["metadata.log.dir"] = dir + "/" + spec.metadataDisk()
	}
	protocol := "PLAINTEXT"
	if spec.SASL {
		protocol = "SASL_PLAINTEXT"
	}
	for _, listener := range spec.Guests {
		properties["listener.security.protocol.map"] += fmt.Sprintf(",%s:%s", listener, protocol)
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
