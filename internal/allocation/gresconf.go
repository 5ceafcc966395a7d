package allocation

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

const (
	maxGRESConf = 4 << 20
	maxIncludes = 64
	// maxGRESFiles is far above the GPUs and MIG devices of any node.
	maxGRESFiles = 4096
)

// gresConf is what gres.conf says of one node.
type gresConf struct {
	// autoDetect is that of the node's own line, and globalAutoDetect that of all nodes.
	autoDetect, globalAutoDetect string
	entries                      []gresEntry
}

// gresEntry is one device of a line of gres.conf, or a whole line that names none.
type gresEntry struct {
	// name is gpu, shard or mps, and model what Slurm calls the type.
	name, model string
	files       []string
	count       int
}

// findGRESConf returns the path of the gres.conf beside the slurm.conf that slurmd is taken to use.
func findGRESConf(root proc.Root) (string, error) {
	if conf := os.Getenv("SLURM_CONF"); conf != "" {
		return root.Path(filepath.Dir(conf), "gres.conf"), nil
	}
	// A configless slurmd links this to its cache.
	dirs := []string{"/run/slurm/conf"}
	if target, err := os.Readlink(root.Path(dirs[0])); err == nil && filepath.IsAbs(target) {
		dirs[0] = target
	}
	if program, err := exec.LookPath("scontrol"); err == nil && program != "/usr/bin/scontrol" && program != "/bin/scontrol" {
		dirs = append(dirs, filepath.Join(program, "../../etc")) // Where a build from source has it.
	}
	dirs = append(dirs, "/etc/slurm", "/etc/slurm-llnl")
	for _, dir := range dirs {
		for _, name := range []string{"slurm.conf", "gres.conf"} {
			if _, err := os.Stat(root.Path(dir, name)); !os.IsNotExist(err) {
				return root.Path(dir, "gres.conf"), nil
			}
		}
	}
	return "", fmt.Errorf("there is no gres.conf in %s; set SLURM_CONF to the path of slurm.conf", strings.Join(dirs, ", "))
}

// readGRESConf can block.
func readGRESConf(root proc.Root, node string) (*gresConf, error) {
	path, err := findGRESConf(root)
	if err != nil {
		return nil, err
	}
	var (
		conf  gresConf
		read  func(file string) error
		files int
	)
	include := func(pattern string) error {
		if filepath.IsAbs(pattern) {
			pattern = root.Path(pattern)
		} else {
			pattern = filepath.Join(filepath.Dir(path), pattern)
		}
		matches, err := filepath.Glob(pattern)
		if len(matches) == 0 && !strings.Contains(pattern, "*") {
			matches = []string{pattern}
		}
		for _, file := range matches {
			err = cmp.Or(err, read(file))
		}
		return err
	}
	read = func(file string) error {
		if files++; files > maxIncludes {
			return errors.New("gres.conf includes too many files")
		}
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }() // Nothing was written.
		text, err := io.ReadAll(io.LimitReader(f, maxGRESConf+1))
		if len(text) > maxGRESConf {
			return fmt.Errorf("%s is too large", file)
		}
		return cmp.Or(err, conf.parse(string(text), node, include))
	}
	return &conf, read(path)
}

var (
	confComment  = regexp.MustCompile(`(?m)(^|[^\\\n])#.*$`)
	confContinue = regexp.MustCompile(`\\[ \t\r]*\n`)
	confInclude  = regexp.MustCompile(`(?i)^\s*include\s+(\S+)`)
	confSetting  = regexp.MustCompile(`([[:alnum:]_]+)\s*=\s*(?:"([^"]*)"|(\S*))`)
)

// parse adds the lines that apply to a node. include is called for each file that the text includes.
func (c *gresConf) parse(text, node string, include func(pattern string) error) error {
	for line := range strings.Lines(confContinue.ReplaceAllString(confComment.ReplaceAllString(text, "$1"), "")) {
		if m := confInclude.FindStringSubmatch(line); m != nil {
			if err := include(m[1]); err != nil {
				return err
			}
			continue
		}
		settings := map[string]string{}
		for _, m := range confSetting.FindAllStringSubmatch(line, -1) {
			settings[strings.ToLower(m[1])] = m[2] + m[3]
		}
		hosts, forNodes := settings["nodename"]
		if forNodes && !listsHost(hosts, node) {
			continue
		}
		if detect := strings.ToLower(settings["autodetect"]); forNodes {
			c.autoDetect = cmp.Or(detect, c.autoDetect)
		} else {
			c.globalAutoDetect = cmp.Or(detect, c.globalAutoDetect)
		}
		if !c.add(settings) {
			return fmt.Errorf("a line of gres.conf is not understood: %.200q", line)
		}
	}
	return nil
}

func (c *gresConf) add(settings map[string]string) bool {
	entry := gresEntry{name: strings.ToLower(settings["name"]), model: settings["type"]}
	if !isGPUResource(entry.name) {
		return true
	}
	files, ok := expandHosts(cmp.Or(settings["file"], settings["files"], settings["multiplefiles"]))
	if entry.count = parseCount(cmp.Or(settings["count"], "1")); !ok || len(c.entries)+len(files) > maxGRESFiles {
		return false
	}
	if entry.files = files; len(files) == 0 || settings["multiplefiles"] != "" {
		c.entries = append(c.entries, entry)
		return true
	}
	entry.count /= len(files)
	for _, file := range files {
		entry.files = []string{file}
		c.entries = append(c.entries, entry)
	}
	return true
}

func isGPUResource(name string) bool { return name == "gpu" || name == "shard" || name == "mps" }

// parseCount returns 0 for what is no count. Slurm writes 1024 as 1K.
func parseCount(text string) int {
	digits, kilo := strings.CutSuffix(strings.ToUpper(text), "K")
	count, err := strconv.ParseUint(digits, 10, 20)
	if err != nil {
		return 0
	}
	if kilo {
		count *= 1024
	}
	return int(count)
}
