package relay

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestOnlyARequestThatMayChangeSomethingDisturbs(t *testing.T) {
	orders := []kmsg.MetadataRequestTopic{{Topic: new("orders")}}
	for name, c := range map[string]struct {
		request  kmsg.Request
		disturbs bool
	}{
		"a fetch":                         {&kmsg.FetchRequest{Version: 12}, false},
		"a list of all topics":            {&kmsg.MetadataRequest{Version: 9, AllowAutoTopicCreation: true}, false},
		"a look at one topic":             {&kmsg.MetadataRequest{Version: 9, Topics: orders}, false},
		"a look that may create it":       {&kmsg.MetadataRequest{Version: 9, Topics: orders, AllowAutoTopicCreation: true}, true},
		"an old look, which always may":   {&kmsg.MetadataRequest{Version: 3, Topics: orders}, true},
		"a write":                         {&kmsg.ProduceRequest{Version: 9}, true},
		"a search that may create a log":  {&kmsg.FindCoordinatorRequest{Version: 3}, true},
		"a request that is not read-only": {&kmsg.DeleteRecordsRequest{Version: 2}, true},
	} {
		var r Relay
		r.noteOutsider(kmsg.NewRequestFormatter(kmsg.FormatterClientID("tool")).AppendRequest(nil, c.request, 1)[4:])
		NewWithT(t).Expect(r.Disturbed()).To(Equal(c.disturbs), name)
	}
}
