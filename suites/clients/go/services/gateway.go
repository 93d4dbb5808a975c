package main

import (
	"context"
	"net"
	"net/http"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
)

// resends is a gateway on the socket `gateway`, whose library sends a write again without idempotence.
func resends(running context.Context, mended bool) error {
	options := writing()
	if !mended {
		options = writing(kgo.DisableIdempotentWrite())
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	_ = os.Remove("gateway") // It is there only after a crash.
	listener, err := net.Listen("unix", "gateway")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if client.ProduceSync(context.Background(), kgo.StringRecord(r.URL.Path)).FirstErr() != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})}
	go func() { _ = server.Serve(listener) }() // It ends with the shutdown.
	<-running.Done()
	return server.Shutdown(context.Background())
}
