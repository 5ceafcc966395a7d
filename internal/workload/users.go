package workload

import (
	"os/user"
	"path/filepath"
	"strconv"
	"time"

	passwd "github.com/moby/sys/user"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// users names user ids.
type users struct {
	root  string
	names map[uint64]string
	// since is when names was begun. It is begun anew so that it stays small and true.
	since time.Time
}

var userLookups patience

// name returns the user's name, or the id in digits if it has none.
func (u *users) name(uid uint64) string {
	if time.Since(u.since) > 10*time.Minute {
		u.names, u.since = map[uint64]string{}, time.Now()
	}
	if name, known := u.names[uid]; known {
		return name
	}
	id := strconv.FormatUint(uid, 10)
	name, answered := within(&userLookups, func() (string, error) { return lookUpUser(u.root, id), nil })
	if !answered {
		return id
	}
	u.names[uid] = gpu.Text(name, gpu.MaxName)
	return u.names[uid]
}

// lookUpUser asks the system, which knows LDAP users too, only when that is the host's own.
func lookUpUser(root, id string) string {
	if root == "/" {
		if account, err := user.LookupId(id); err == nil {
			return account.Username
		}
		return id
	}
	accounts, _ := passwd.ParsePasswdFileFilter(filepath.Join(root, "etc/passwd"), func(a passwd.User) bool {
		return strconv.Itoa(a.Uid) == id && a.Name != "" && a.Name[0] != '+' && a.Name[0] != '#'
	})
	if len(accounts) == 0 {
		return id
	}
	return accounts[0].Name
}
