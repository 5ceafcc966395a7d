package proc

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os/user"
	"slices"
	"strconv"
	"time"

	passwd "github.com/moby/sys/user"
	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// User is a user of the host. The zero User is nobody.
type User struct {
	// Name is the id in digits if the user has no name, or while Pending.
	Name string
	// Pending is true while the name is being looked up.
	Pending bool

	id device.Opt[uint64]
}

const (
	// nameLifetime is how long a name is given to new processes before it is looked up again.
	nameLifetime = 10 * time.Minute
	// maxNames is the number of names at which all are forgotten.
	maxNames = 4096
)

// userReads limits the lookups of names, which block while an LDAP server does not answer.
var userReads = &ReadLimit{Max: 4}

// users turns user ids into names.
type users struct {
	root   Root
	reader Reader[uint64, device.Opt[string]]
	names  map[uint64]userName
}

type userName struct {
	name  string
	found time.Time
}

func newUsers(root Root, log *zap.Logger) users {
	return users{root: root, names: map[uint64]userName{}, reader: Reader[uint64, device.Opt[string]]{
		Limit: userReads, Log: log, Missing: "That user is shown by id until the name is known.",
		Path: func(uid uint64) string { return root.Path("etc/passwd") + ", user " + strconv.FormatUint(uid, 10) },
	}}
}

// name sets the users of each process. A process keeps a name that it has been given.
func (u *users) name(ctx context.Context, processes []*Process) {
	var unnamed []*User
	set := func(user *User, id device.Opt[uint64]) {
		if user.id != id {
			*user = User{id: id, Pending: id.OK}
		}
		if user.Pending {
			unnamed = append(unnamed, user)
		}
	}
	for _, p := range processes {
		if d := p.Details; d != nil {
			set(&p.Owner, d.uid)
			set(&p.CgroupUser, d.Cgroup.UID)
		}
	}
	u.lookUp(ctx, unnamed)
	for _, user := range unnamed {
		known, ok := u.names[user.id.Value]
		user.Name, user.Pending = cmp.Or(known.name, strconv.FormatUint(user.id.Value, 10)), !ok
	}
}

// lookUp brings the names of these users up to date, as far as the lookups return in time.
func (u *users) lookUp(ctx context.Context, users []*User) {
	if len(u.names) >= maxNames {
		clear(u.names)
	}
	var ids []uint64
	for _, user := range users {
		if time.Since(u.names[user.id.Value].found) > nameLifetime {
			ids = append(ids, user.id.Value)
		}
	}
	slices.Sort(ids)
	ids, root := slices.Compact(ids), u.root
	for i, result := range u.reader.Read(ctx, ids, func(i int) device.Opt[string] { return root.userName(ids[i]) }) {
		if name, answered := result.Value.Get(); answered {
			u.names[ids[i]] = userName{device.Text(name, device.MaxName), time.Now()}
		}
	}
}

// userName returns "" for a user with no name, and nothing if the lookup failed and is worth another try.
func (r Root) userName(uid uint64) device.Opt[string] {
	account, answered := r.account(uid)
	return device.Opt[string]{Value: account.Username, OK: answered}
}

// HomeDir returns a user's home directory on the host, or "".
func (r Root) HomeDir(uid uint64) string {
	account, _ := r.account(uid)
	return account.HomeDir
}

// account looks a user up. The system's database knows LDAP users too, but it is the host's only when the root directory
// is our own.
func (r Root) account(uid uint64) (_ user.User, answered bool) {
	id := strconv.FormatUint(uid, 10)
	if r == "/" {
		account, err := user.LookupId(id)
		if err != nil {
			return user.User{}, errors.As(err, new(user.UnknownUserIdError))
		}
		return *account, true
	}
	accounts, err := passwd.ParsePasswdFileFilter(r.Path("etc/passwd"), func(a passwd.User) bool {
		return strconv.Itoa(a.Uid) == id && a.Name != "" && a.Name[0] != '+' && a.Name[0] != '#'
	})
	if len(accounts) > 0 {
		return user.User{Username: accounts[0].Name, HomeDir: accounts[0].Home}, true
	}
	return user.User{}, err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}
