package allocation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// The engines' files hold their containers' environments, and those of a rootless engine are its user's to write. So only
// a name is decoded from them, and no error that could quote them is logged.

// maxEngineFile has room for some thousands of containers in Podman's list.
const maxEngineFile = 4 << 20

// engineFile is a file that may have a container's name.
type engineFile struct {
	// dir is under the root directory, and no link is followed out of it. pattern is below dir, as for fs.Glob.
	dir, pattern string
	parse        func(content []byte, id string) (name string, err error)
}

// engineFiles returns the places where Docker, Podman and nerdctl would keep the container's name.
func engineFiles(root proc.Root, key containerKey) []engineFile {
	docker := "containers/" + key.id + "/config.v2.json"
	// Podman lists the containers that are removed when they stop apart from the others.
	const podman, podmanVolatile = "-containers/containers.json", "-containers/volatile-containers.json"
	uid, rootless := key.owner.Get()
	if !rootless {
		return []engineFile{
			{dockerDataRoot(root), docker, parseContainerRecord},
			{"var/lib/containers/storage", "*" + podman, parseContainerList},
			{"var/lib/containers/storage", "*" + podmanVolatile, parseContainerList},
			{"var/lib/nerdctl", "*/etchosts/*/" + key.id + "/meta.json", parseContainerRecord},
		}
	}
	home := root.HomeDir(uid)
	if home == "" {
		return nil
	}
	// These have no wildcards, since a user's directory can be of any size.
	files := []engineFile{{home, ".local/share/docker/" + docker, parseContainerRecord}}
	for _, driver := range []string{"overlay", "vfs", "btrfs"} {
		for _, list := range []string{podman, podmanVolatile} {
			files = append(files, engineFile{home, ".local/share/containers/storage/" + driver + list, parseContainerList})
		}
	}
	return files
}

func dockerDataRoot(root proc.Root) string {
	var config struct {
		DataRoot string `json:"data-root"`
	}
	_ = json.Unmarshal(proc.ReadStart(root.Path("etc/docker/daemon.json"), 64<<10), &config) // Most hosts have none.
	return cmp.Or(config.DataRoot, "var/lib/docker")
}

// engineName returns the name that a container's engine has for it.
func engineName(root proc.Root, key containerKey) (found foundName) {
	for _, file := range engineFiles(root, key) {
		next := file.read(root, key.id)
		if found.name, found.unusable = next.name, cmp.Or(found.unusable, next.unusable); found.name != "" {
			break
		}
	}
	return found
}

func (f engineFile) read(root proc.Root, id string) (found foundName) {
	dir, err := os.OpenRoot(root.Path(filepath.Join("/", f.dir)))
	if err != nil {
		return found // The engine is not installed, or keeps its files from us.
	}
	defer func() { _ = dir.Close() }()       // It was only read.
	names, _ := fs.Glob(dir.FS(), f.pattern) // The patterns are valid.
	for _, name := range names {
		content, err := proc.ReadConfined(dir, name, maxEngineFile)
		if err == nil {
			found.name, err = f.parse(content, id)
		} else if !errors.Is(err, proc.ErrTooLarge) {
			continue
		}
		if err != nil {
			found.unusable = filepath.Join(dir.Name(), name)
		} else if found.name != "" {
			break
		}
	}
	return found
}

// parseContainerRecord reads Docker's config.v2.json or nerdctl's meta.json.
func parseContainerRecord(content []byte, id string) (string, error) {
	var container struct{ ID, Name string }
	if err := json.Unmarshal(content, &container); err != nil || container.ID != id {
		return "", err
	}
	return validContainerName(strings.TrimPrefix(container.Name, "/")), nil
}

// parseContainerList reads Podman's containers.json. It takes one entry at a time, so that a list of many small ones does
// not take many times its size in memory.
func parseContainerList(content []byte, id string) (string, error) {
	list := json.NewDecoder(bytes.NewReader(content))
	if _, err := list.Token(); err != nil {
		return "", err
	}
	for list.More() {
		var container struct {
			ID    string
			Names [1]string
		}
		if err := list.Decode(&container); err != nil {
			return "", err
		}
		if container.ID == id {
			return validContainerName(container.Names[0]), nil
		}
	}
	return "", nil
}

var containerName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`)

// validContainerName returns "" for what no engine takes as a name.
func validContainerName(name string) string {
	return containerName.FindString(device.Text(name, device.MaxName))
}
