package state

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const bootIDFile = "proc/sys/kernel/random/boot_id"

// BootID returns the id of this boot, or "". A root directory with no such file shares this process's kernel all the same.
func BootID(root string) string {
	for _, dir := range []string{root, "/"} {
		if file, err := os.OpenFile(filepath.Join(dir, bootIDFile), os.O_RDONLY|nonblocking, 0); err == nil {
			id, _ := io.ReadAll(io.LimitReader(file, 64)) // what cannot be read is empty
			file.Close()
			if id := strings.TrimSpace(string(id)); id != "" {
				return id
			}
		}
	}
	return ""
}

// Now returns the present moment of the boot with that id. It does not block.
func Now(bootID string) Clock { return Clock{Time: time.Now(), BootID: bootID, Uptime: uptime()} }
