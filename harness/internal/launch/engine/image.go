package engine

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/jsonmessage"
	"github.com/testcontainers/testcontainers-go"
)

// ImageID returns the id of a local image, or "" if the engine does not have it.
func (e *Engine) ImageID(ctx context.Context, name string) (string, error) {
	found, err := e.client.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		return "", nil
	}
	return found.ID, failure("look for image "+name, err)
}

// Import makes an image from the tar that write produces, and Dockerfile instructions.
func (e *Engine) Import(ctx context.Context, name string, write func(io.Writer) error, instructions ...string) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(writer)
		writer.CloseWithError(err)
		written <- err
	}()
	answer, err := e.client.ImageImport(ctx, client.ImageImportSource{Source: reader, SourceName: "-"}, name,
		client.ImageImportOptions{Changes: instructions})
	if err == nil {
		err = drain(answer)
	}
	reader.Close()
	// The client reports a failure to produce the request as a lost connection.
	if writeErr := <-written; writeErr != nil && !errors.Is(writeErr, io.ErrClosedPipe) {
		err = writeErr
	}
	return failure("make image "+name, err)
}

// Pull fetches an image, with the user's Docker login for its registry if there is one. testcontainers' own
// pull retries for a quarter of an hour, and prints that login when it is rate-limited.
func (e *Engine) Pull(ctx context.Context, name string) error {
	var options client.ImagePullOptions
	if _, login, err := testcontainers.DockerImageAuth(ctx, name); err == nil {
		if options.RegistryAuth, err = authconfig.Encode(login); err != nil {
			return fmt.Errorf("cannot use the Docker login for %s: %w", name, err)
		}
	}
	answer, err := e.client.ImagePull(ctx, name, options)
	if err == nil {
		err = drain(answer)
	}
	return failure("pull "+name, err)
}

// Tag gives an image another name.
func (e *Engine) Tag(ctx context.Context, id, name string) error {
	_, err := e.client.ImageTag(ctx, client.ImageTagOptions{Source: id, Target: name})
	return failure("tag image "+name, err)
}

// drain returns the error that a stream of progress messages ends in.
func drain(stream io.ReadCloser) error {
	defer stream.Close()
	return jsonmessage.DisplayStream(stream, io.Discard)
}
