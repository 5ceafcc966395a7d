// Package checkedstorage is contrib's file_storage extension, with the same name, keys and files, for a Collector that must
// start whatever has happened to its send queues. It checks each queue before the stock extension opens it, and sets a
// damaged one aside.
//
// The stock option recreate is not enough. It recovers only from a panic on the goroutine that opens the file. A file with a
// bad header gives an error instead, and bbolt walks the other pages on a goroutine of its own, where a panic, or a fault on
// a mapped file that is cut short, ends the process.
package checkedstorage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// NewFactory returns the factory of file_storage. A build takes either this one or contrib's.
func NewFactory() extension.Factory {
	stock := filestorage.NewFactory()
	create := func(ctx context.Context, set extension.Settings, cfg component.Config) (extension.Extension, error) {
		config := cfg.(*filestorage.Config)
		if config.CreateDirectory && filepath.Dir(filepath.Clean(config.Directory)) == state.DefaultDirectory() {
			makeStateDirectory()
		}
		created, err := stock.Create(ctx, set, config)
		if err != nil {
			return nil, err
		}
		return &checkedStorage{created.(storage.Extension), config.Directory, set.Logger}, nil
	}
	return extension.NewFactory(stock.Type(), stock.CreateDefaultConfig, create, stock.Stability())
}

// makeStateDirectory comes before the stock extension, which would give a new state directory the mode of the queue within
// it, and so keep other users from the verdicts. The stock extension reports a directory that cannot be made.
func makeStateDirectory() {
	if dir := state.DefaultDirectory(); os.Mkdir(dir, 0o755) == nil {
		_ = os.Chmod(dir, 0o755) // whatever the umask is
	}
}

type checkedStorage struct {
	storage.Extension
	directory string
	logger    *zap.Logger
}

// queueName matches the names that the stock extension gives to send queues.
var queueName = regexp.MustCompile(`^exporter_.*_(metrics|logs|traces|profiles)$`)

// Start checks the queues. Extensions start before the exporters that open them.
func (s *checkedStorage) Start(ctx context.Context, host component.Host) error {
	// A directory that cannot be read is reported by the stock extension, when an exporter asks for its queue.
	if dir, err := os.OpenRoot(s.directory); err == nil {
		defer func() { _ = dir.Close() }() // closing a folder cannot lose anything
		entries, _ := fs.ReadDir(dir.FS(), ".")
		for _, entry := range entries {
			if queueName.MatchString(entry.Name()) {
				s.setAsideIfDamaged(dir, entry.Name())
			}
		}
	}
	return s.Extension.Start(ctx, host)
}

func (s *checkedStorage) setAsideIfDamaged(dir *os.Root, name string) {
	file, err := dir.Open(name)
	if err != nil {
		return // That is no sign of damage, and the stock extension will report it.
	}
	defer file.Close()
	// This is bbolt's lock. A queue that another Collector is writing to could look damaged.
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return
	}
	damage := checkQueue(file)
	if damage == nil {
		return
	}
	logger := s.logger.With(zap.String("file", filepath.Join(s.directory, name)), zap.NamedError("cause", damage))
	if aside, err := state.SetAside(dir, name); err != nil {
		logger.Warn("A send queue is damaged, and cannot be set aside.", zap.Error(err))
	} else {
		logger.Warn("A send queue is damaged, so a new one begins. What it held is not sent.", zap.String("kept_as", aside))
	}
}

// GetClient gives exporters a client that keeps checksums.
func (s *checkedStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	client, err := s.Extension.GetClient(ctx, kind, id, name)
	if err != nil || kind != component.KindExporter {
		return client, err
	}
	return checksummingClient{client}, nil
}
