package jdk

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"highwater/harness/internal/launch/cache"
)

// Where things are in the apache/kafka image, and so in ours.
const (
	ImageHome = "/opt/java/openjdk"
	ImageLibs = "/opt/kafka/libs"
	ImageUser = 1000
)

const modules = "java.base,java.compiler,java.desktop,java.logging,java.management,java.management.rmi," +
	"java.naming,java.scripting,java.security.jgss,java.security.sasl,java.sql,java.xml," +
	"jdk.crypto.ec,jdk.management,jdk.management.agent,jdk.unsupported"

// besideLibc are loaded later, so ldd does not list them: by the compression codecs that Kafka unpacks from its
// jars, and by name lookups.
var besideLibc = []string{
	"libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "libstdc++.so.6", "libgcc_s.so.1",
	"libnss_files.so.2", "libnss_dns.so.2", "libresolv.so.2",
}

// fileTime is fixed, so that an image made again still suits the class archives made in the first.
var fileTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

var linkedLibrary = regexp.MustCompile(`(?m)^\s+(?:\S+ => )?(/.+) \(0x[0-9a-f]+\)$`)

// ImageKey changes whenever RootFS would give another Java.
func (j JDK) ImageKey() string { return cache.Key(j.Key, modules, fmt.Sprint(besideLibc)) }

// RootFS is the content of an image: each path in it, and the host file to take.
type RootFS map[string]string

// RootFS lists a cut-down Java, a shell, the libraries that they link, and the jars.
func (j JDK) RootFS(ctx context.Context, store cache.Cache, jars []string) (RootFS, error) {
	dir, err := store.Ensure(ctx, "java/"+j.Version+"-"+j.ImageKey(), func(dir string) error {
		store.Progress("making a Java runtime for containers from " + j.Home)
		return j.link(ctx, filepath.Join(dir, "runtime"))
	})
	if err != nil {
		return nil, err
	}
	home := filepath.Join(dir, "runtime")
	files := RootFS{"/bin/sh": "/bin/sh"}
	for _, jar := range jars {
		files[path.Join(ImageLibs, filepath.Base(jar))] = jar
	}
	err = fs.WalkDir(os.DirFS(home), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path.Join(ImageHome, name)] = filepath.Join(home, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return files, files.addLibraries(ctx, home)
}

func (j JDK) link(ctx context.Context, home string) error {
	for _, command := range [][]string{
		{j.jlink(), "-J-XX:TieredStopAtLevel=1", "--add-modules", modules, "--no-header-files", "--no-man-pages", "--output", home},
		// jlink leaves out the class archive that every JDK ships with.
		{filepath.Join(home, "bin", "java"), "-Xshare:dump"},
	} {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return fmt.Errorf("cannot make a Java runtime from %s (%w: %s); install the JDK's jmods package, "+
				"or use --runtime process or --image", j.Home, err, strings.TrimSpace(string(output)))
		}
	}
	return nil
}

func (files RootFS) addLibraries(ctx context.Context, home string) error {
	binaries := []string{"/bin/sh"}
	for _, name := range []string{"bin/java", "lib/server/libjvm.so", "lib/libzip.so", "lib/libnet.so", "lib/libnio.so"} {
		binaries = append(binaries, filepath.Join(home, name))
	}
	// ldd fails on a static shell, and still lists the others.
	output, err := exec.CommandContext(ctx, "ldd", binaries...).Output()
	libraries := linkedLibrary.FindAllStringSubmatch(string(output), -1)
	if len(libraries) == 0 && err != nil {
		return fmt.Errorf("cannot list the libraries that Java needs (ldd: %w); use --runtime process or --image", err)
	}
	for _, match := range libraries {
		library := filepath.Clean(match[1])
		if strings.HasPrefix(library, home) {
			continue
		}
		files[library] = library
		if filepath.Base(library) != "libc.so.6" {
			continue
		}
		for _, name := range besideLibc {
			sibling := filepath.Join(filepath.Dir(library), name)
			if _, err := os.Stat(sibling); err == nil {
				files[sibling] = sibling
			}
		}
	}
	return nil
}

// WriteTar writes the file system in the form that a Docker engine imports.
func (files RootFS) WriteTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	folders := map[string]int64{"/tmp": 0o1777, "/etc": 0o755}
	for name := range files {
		for dir := path.Dir(name); dir != "/" && folders[dir] == 0; dir = path.Dir(dir) {
			folders[dir] = 0o755
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		header := tar.Header{Typeflag: tar.TypeDir, Name: dir[1:] + "/", Mode: folders[dir], ModTime: fileTime}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
	}
	passwd := fmt.Appendf(nil, "root:x:0:0::/:/bin/sh\nappuser:x:%d:%[1]d::/tmp:/bin/sh\n", ImageUser)
	if err := writeFile(archive, "/etc/passwd", passwd); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[name])
		if err != nil {
			return err
		}
		if err := writeFile(archive, name, content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func writeFile(archive *tar.Writer, name string, content []byte) error {
	header := tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(content)), ModTime: fileTime}
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}
