package workload

import (
	"cmp"
	"os/user"
	"path/filepath"
	"strconv"
	"time"

	passwd "github.com/moby/sys/user"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// users names user ids.
type users struct {
	root  string
	names map[uint64]*lookup[string]
	// since is when names was begun. It is begun anew so that it stays small and true.
	since time.Time
}

// name returns the user's name, or the id in digits if it has none. It is not
// final while the lookup is under way.
func (u *users) name(uid uint64, left *patience) (name string, final bool) {
	if time.Since(u.since) > 10*time.Minute {
		u.names, u.since = map[uint64]*lookup[string]{}, time.Now()
	}
	if u.names[uid] == nil {
		u.names[uid] = &lookup[string]{}
	}
	id := strconv.FormatUint(uid, 10)
	name, final = u.names[uid].get(userLanes, left, func() string { return device.Text(lookUpUser(u.root, id), device.MaxName) })
	return cmp.Or(name, id), final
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
