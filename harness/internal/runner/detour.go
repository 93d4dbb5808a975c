package runner

import (
	"time"

	"highwater/harness/internal/observer"
	"highwater/model/scenario"
)

// controllerTimeout is controller.socket.timeout.ms.
const controllerTimeout = 30 * time.Second

// detour is how long a broker's request may wait at a controller that was active and is now silent. Changes to an ISR, admin
// requests, producer ids and directories all go to the address that last worked, until one fails (NodeToControllerRequestThread).
func detour(view observer.View) time.Duration {
	quorum := view.Quorum()
	for _, former := range view.Nodes {
		if !former.Led || former.ID == view.Controller {
			continue
		}
		for _, broker := range view.Nodes {
			silent := former.Signal == scenario.Pause || view.Faults.On(broker.ID, former.ID, scenario.ControllerTraffic).Cut()
			if broker.Broker && silent && view.Connected(broker, quorum) {
				return controllerTimeout
			}
		}
	}
	return 0
}
