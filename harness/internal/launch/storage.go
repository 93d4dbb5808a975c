package launch

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/distribution"
)

// Names in a node's folder, and in its data folder.
const (
	dataName       = "data"
	propertiesName = "server.properties"
	metaName       = "meta.properties"
)

// newUUID returns a Kafka Uuid. One that starts with a dash would be read as an option.
func newUUID() string {
	for {
		var raw [16]byte
		rand.Read(raw[:])
		if id := base64.RawURLEncoding.EncodeToString(raw[:]); id[0] != '-' {
			return id
		}
	}
}

// featureArguments are what StorageTool needs to depart from the version's defaults.
func featureArguments(v distribution.Version, elr *bool) ([]string, error) {
	switch {
	case elr == nil || *elr == v.ELRByDefault():
		return nil, nil
	case !*elr:
		return []string{"--feature", "eligible.leader.replicas.version=0"}, nil
	case v.HasELR():
		return []string{"--feature", "eligible.leader.replicas.version=1"}, nil
	}
	return nil, badInput("Kafka %s has no eligible leader replicas; use 4.0 or later", v)
}

// formatCall runs StorageTool on the properties in dir.
func formatCall(dir, clusterID string, features []string) invocation {
	return invocation{name: "format", dir: dir,
		main: append([]string{"kafka.tools.StorageTool", "format", "-t", clusterID, "-c", propertiesName}, features...)}
}

func (l *Launcher) runJava(ctx context.Context, kafka *Kafka, call invocation) error {
	c, err := l.java(kafka, call)
	if err != nil {
		return err
	}
	return l.runToEnd(ctx, c)
}

// formatted returns a controller's storage as StorageTool leaves it, less meta.properties. The rest names
// neither the cluster nor the node, so every controller can start from a copy.
func (l *Launcher) formatted(ctx context.Context, kafka *Kafka, features []string) (string, error) {
	name := fmt.Sprintf("storage/%s-%s", kafka.Version, cache.Key(kafka.buildKey, strings.Join(features, " ")))
	entry, err := l.host.store.Ensure(ctx, name, func(entry string) error {
		l.host.store.Progress("formatting storage for Kafka " + kafka.Version)
		dir, err := l.run.newDir("format")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		inside, _ := l.backend.inside(dir, "")
		// StorageTool validates the addresses, and opens none.
		properties := ownProperties(NodeSpec{ID: 1, Controller: true}, inside, []string{"CONTROLLER://127.0.0.1:9093"})
		properties["controller.quorum.voters"] = "1@127.0.0.1:9093"
		if err := WriteProperties(filepath.Join(dir, propertiesName), properties); err != nil {
			return err
		}
		if err := l.runJava(ctx, kafka, formatCall(dir, newUUID(), features)); err != nil {
			return fmt.Errorf("cannot format storage with Kafka %s: %w", kafka.Version, err)
		}
		if err := os.Remove(filepath.Join(dir, dataName, metaName)); err != nil {
			return err
		}
		return os.CopyFS(filepath.Join(entry, dataName), os.DirFS(filepath.Join(dir, dataName)))
	})
	return filepath.Join(entry, dataName), err
}

// seedStorage gives a node what StorageTool would.
func (n *Node) seedStorage() error {
	data := filepath.Join(n.dir, dataName)
	if err := os.Mkdir(data, 0o755); err != nil {
		return err
	}
	if n.spec.Controller {
		if err := os.CopyFS(data, os.DirFS(n.workspace.template)); err != nil {
			return err
		}
	}
	return WriteProperties(filepath.Join(data, metaName), map[string]string{
		"version": "1", "cluster.id": n.workspace.clusterID, "node.id": fmt.Sprint(n.spec.ID), "directory.id": newUUID(),
	})
}

// formatIfNew formats a stock node before its first start.
func (n *Node) formatIfNew(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(n.dir, dataName, metaName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	call := formatCall(n.dir, n.workspace.clusterID, n.workspace.features)
	call.stock, call.flags = true, append([]string{"-Xmx256M"}, strings.Fields(distribution.ScriptFlags)...)
	return n.workspace.launcher.runJava(ctx, n.workspace.spec.Kafka, call)
}

// wipeStorage leaves what makes the folder this node's, and its copy of the cluster's metadata.
func wipeStorage(data string) error {
	entries, err := os.ReadDir(data)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		switch entry.Name() {
		case metaName, "bootstrap.checkpoint", "__cluster_metadata-0":
		default:
			if err := os.RemoveAll(filepath.Join(data, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
