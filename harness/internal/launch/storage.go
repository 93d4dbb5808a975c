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
	"slices"
	"strings"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/distribution"
)

// Names in a node's folder, and in its data folder.
const (
	dataName        = "data"
	propertiesName  = "server.properties"
	metaName        = "meta.properties"
	metadataLogName = "__cluster_metadata-0"
)

// uuid is a Kafka Uuid.
type uuid [16]byte

func (id uuid) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// newUUID returns none that starts with a dash, which would be read as an option.
func newUUID() (id uuid) {
	for rand.Read(id[:]); id.String()[0] == '-'; {
		rand.Read(id[:])
	}
	return id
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
func (l *Launcher) formatted(ctx context.Context, kafka *Kafka, arguments []string) (string, error) {
	name := fmt.Sprintf("storage/%s-%s", kafka.Version, cache.Key(kafka.buildKey, strings.Join(arguments, " ")))
	entry, err := l.host.store.Ensure(ctx, name, func(entry string) error {
		l.host.store.Progress("formatting storage for Kafka " + kafka.Version)
		return l.format(ctx, kafka, 1, arguments, func(data string) error { return os.CopyFS(filepath.Join(entry, dataName), os.DirFS(data)) })
	})
	return filepath.Join(entry, dataName), err
}

// format has StorageTool format the storage of a controller, and shows that to use without its meta.properties.
func (l *Launcher) format(ctx context.Context, kafka *Kafka, id int32, arguments []string, use func(data string) error) error {
	dir, err := l.run.newDir("format")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	inside, _ := l.backend.inside(dir, "")
	// StorageTool validates the addresses, and opens none.
	properties := ownProperties(NodeSpec{ID: id, Controller: true}, inside, []string{"CONTROLLER://127.0.0.1:9093"})
	if slices.ContainsFunc(arguments, func(argument string) bool { return strings.HasSuffix(argument, "-initial-controllers") }) {
		properties["controller.quorum.bootstrap.servers"] = "127.0.0.1:9093"
	} else {
		properties["controller.quorum.voters"] = fmt.Sprint(id, "@127.0.0.1:9093")
	}
	if err := WriteProperties(filepath.Join(dir, propertiesName), properties); err != nil {
		return err
	}
	if err := l.runJava(ctx, kafka, formatCall(dir, newUUID().String(), arguments)); err != nil {
		return fmt.Errorf("cannot format storage with Kafka %s: %w", kafka.Version, err)
	}
	if err := os.Remove(filepath.Join(dir, dataName, metaName)); err != nil {
		return err
	}
	return use(filepath.Join(dir, dataName))
}

// Voter is a controller of a dynamic quorum, and the address at which the others reach it.
type Voter struct {
	Node    *Node
	Address string
}

// FormatVoters gives the first voters of a dynamic quorum the snapshot that names them all.
func (w *Workspace) FormatVoters(ctx context.Context, voters []Voter) error {
	var listed []string
	for _, v := range voters {
		listed = append(listed, fmt.Sprintf("%d@%s:%s", v.Node.spec.ID, v.Address, uuid(v.Node.VoterDirectory())))
	}
	arguments := append(slices.Clip(w.features), "--initial-controllers", strings.Join(listed, ","))
	return w.launcher.format(ctx, w.spec.Kafka, voters[0].Node.spec.ID, arguments, func(data string) error {
		return inParallel(voters, func(v Voter) error { return v.Node.seedDirectory(v.Node.spec.metadataDisk(), data) })
	})
}

// seedStorage gives some of a node's directories new ids, and what StorageTool would.
func (n *Node) seedStorage(names []string) error {
	for _, name := range names {
		n.directories[name] = newUUID()
		if err := n.seedDirectory(name, n.workspace.template); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) seedDirectory(name, template string) error {
	data := filepath.Join(n.dir, name)
	if err := errors.Join(os.RemoveAll(data), os.RemoveAll(data+failedSuffix), os.Mkdir(data, 0o755)); err != nil {
		return err
	}
	if n.spec.Controller && name == n.spec.metadataDisk() {
		if err := os.CopyFS(data, os.DirFS(template)); err != nil {
			return err
		}
	}
	return WriteProperties(filepath.Join(data, metaName), map[string]string{
		"version": "1", "cluster.id": n.workspace.clusterID, "node.id": fmt.Sprint(n.spec.ID), "directory.id": n.directories[name].String(),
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
		case metaName, "bootstrap.checkpoint", metadataLogName:
		default:
			if err := os.RemoveAll(filepath.Join(data, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
