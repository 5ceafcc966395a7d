package checkedstorage

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/protobuf/encoding/protowire"
)

const queueFile = "exporter_otlp_http__metrics"

func start(t *testing.T, factory extension.Factory, dir string) (storage.Extension, *observer.ObservedLogs) {
	t.Helper()
	config := factory.CreateDefaultConfig().(*filestorage.Config)
	config.Directory, config.CreateDirectory, config.DirectoryPermissions = dir, true, "0700"
	require.NoError(t, config.Validate())
	core, logs := observer.New(zap.InfoLevel)
	set := extensiontest.NewNopSettings(factory.Type())
	set.Logger = zap.New(core)
	created, err := factory.Create(t.Context(), set, config)
	require.NoError(t, err)
	require.NoError(t, created.Start(t.Context(), componenttest.NewNopHost()))
	return created.(storage.Extension), logs
}

// open starts the extension and opens a queue, as a Collector does.
func open(t *testing.T, factory extension.Factory, dir string) (storage.Client, *observer.ObservedLogs) {
	t.Helper()
	started, logs := start(t, factory, dir)
	client, err := started.GetClient(t.Context(), component.KindExporter, component.MustNewID("otlp_http"), "metrics")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close(context.Background())) })
	return client, logs
}

func index(size, read, write uint64) (encoded []byte) {
	for i, number := range []uint64{size, size, read, write} {
		encoded = protowire.AppendFixed64(protowire.AppendTag(encoded, protowire.Number(i+1), protowire.Fixed64Type), number)
	}
	return encoded
}

// batch returns a batch of up to two pages, which is the same for the same number.
func batch(number uint64) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "batch %d ", number), 1+int(number*number%97*10))
}

// advance makes a queue that holds the batches from read to before write into one that holds those of another range.
func advance(t *testing.T, client storage.Client, read, write, newRead, newWrite uint64) {
	t.Helper()
	for n := write; n < newWrite; n++ {
		require.NoError(t, client.Set(t.Context(), strconv.FormatUint(n, 10), batch(n)))
	}
	for n := read; n < newRead; n++ {
		require.NoError(t, client.Delete(t.Context(), strconv.FormatUint(n, 10)))
	}
	require.NoError(t, client.Set(t.Context(), indexKey, index(newWrite-newRead, newRead, newWrite)))
}

// queueOf returns the file of a queue that holds these batches.
func queueOf(t *testing.T, factory extension.Factory, read, write uint64) []byte {
	t.Helper()
	dir := t.TempDir()
	client, _ := open(t, factory, dir)
	advance(t, client, 0, 0, read, write)
	require.NoError(t, client.Close(t.Context()))
	file, err := os.ReadFile(filepath.Join(dir, queueFile))
	require.NoError(t, err)
	return file
}

// startOn starts on a queue file, and returns the cause if it was set aside. Either way the queue must take batches.
func startOn(t *testing.T, file []byte, ifKept func(storage.Client)) (cause string) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, queueFile), file, 0o600))
	client, logs := open(t, NewFactory(), dir)
	if logs.Len() == 0 {
		ifKept(client)
	} else {
		require.Equal(t, 1, logs.Len())
		fields := logs.All()[0].ContextMap()
		kept, err := os.ReadFile(filepath.Join(dir, fields["kept_as"].(string)))
		require.NoError(t, err)
		require.True(t, bytes.Equal(file, kept), "the damaged file is kept as it was")
		cause = fields["cause"].(string)
	}
	advance(t, client, 0, 40, 20, 43)
	require.NoError(t, client.Close(t.Context()))
	require.NoError(t, os.RemoveAll(dir))
	return cause
}

func requireBatches(t *testing.T, read, write uint64) func(storage.Client) {
	t.Helper()
	return func(client storage.Client) {
		for n := read; n < write; n++ {
			value, err := client.Get(t.Context(), strconv.FormatUint(n, 10))
			require.NoError(t, err)
			require.True(t, bytes.Equal(batch(n), value), "batch %d", n)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	whole, page := queueOf(t, NewFactory(), 5, 20), os.Getpagesize()
	withIndex := func(other []byte) []byte { return bytes.ReplaceAll(whole, index(15, 5, 20), other) }
	for name, c := range map[string]struct {
		file  []byte
		cause string
	}{
		"empty":                              {nil, "cut short within its header"},
		"cut within the header":              {whole[:page], "cut short within its header"},
		"cut after the header":               {whole[:3*page], "cut short, to"},
		"zeroed":                             {make([]byte, len(whole)), "header is not valid"},
		"zeroed after the header":            {slices.Concat(whole[:2*page], make([]byte, len(whole))), "page"},
		"a changed digit":                    {bytes.ReplaceAll(whole, []byte("batch 17 "), []byte("batch 18 ")), "checksum of batch 17"},
		"no index":                           {bytes.ReplaceAll(whole, []byte(indexKey), []byte("qmv1")), "no index"},
		"an index of zeros":                  {withIndex(make([]byte, len(index(0, 0, 0)))), "index does not fit"},
		"an index that is read past its end": {withIndex(index(15, 21, 20)), "index does not fit"},
		"an index with no end":               {withIndex(index(15, 5, 1<<40)), "index does not fit"},
		"empty, and counted as full":         {withIndex(index(1<<40, 20, 20)), "index does not fit"},
	} {
		t.Run(name, func(t *testing.T) { assert.Contains(t, startOn(t, c.file, func(storage.Client) {}), c.cause) })
	}
}

// Damage to a page that is not in use harms nothing, so such a queue is kept.
func TestDamagedQueueIsSetAsideOrWhole(t *testing.T) {
	random, page := rand.New(rand.NewPCG(1, 1)), os.Getpagesize()
	for _, write := range []uint64{6, 30} {
		whole, setAside := queueOf(t, NewFactory(), 5, write), 0
		for range 250 {
			file := slices.Clone(whole)
			// The structure is at the start of a page.
			at := random.IntN(len(bytes.TrimRight(file, "\x00"))/page)*page + random.IntN([]int{16, 100, page}[random.IntN(3)])
			part := file[at:min(at+1<<random.IntN(15), len(file))]
			switch random.IntN(5) {
			case 0:
				file = file[:at]
			case 1:
				clear(part)
			case 2:
				copy(part, whole[random.IntN(len(whole)/page)*page+at%page:])
			default:
				for i := range part {
					part[i] = byte(random.Uint32())
				}
			}
			if startOn(t, file, requireBatches(t, 5, write)) != "" {
				setAside++
			}
		}
		assert.Greater(t, setAside, 50)
	}
}

// Which page bbolt takes for a bucket differs from run to run, so each is tried.
func TestPageThatHasLostAllItsElementsIsDamage(t *testing.T) {
	whole, size := queueOf(t, NewFactory(), 5, 6), os.Getpagesize()
	for at := 2 * size; at < len(whole); at += size {
		file := slices.Clone(whole)
		clear(file[at+10 : at+12]) // the header's count
		startOn(t, file, requireBatches(t, 5, 6))
	}
}

func TestPagesThatLeadInACircleAreDamage(t *testing.T) {
	file, size := queueOf(t, NewFactory(), 0, 30), os.Getpagesize()
	for page := range slices.Chunk(file, size) {
		if binary.NativeEndian.Uint16(page[8:]) == branchPage {
			copy(page[pageHeaderSize+8:], page[:8]) // its first child is now itself
		}
	}
	assert.Contains(t, startOn(t, file, func(storage.Client) {}), "used twice")
}

// The stock extension takes turns with ours, as after a downgrade and an upgrade.
func TestWholeQueueIsNeverSetAside(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(2, 2))
	var read, write uint64
	for range 100 {
		client, logs := open(t, []extension.Factory{NewFactory(), NewFactory(), filestorage.NewFactory()}[random.IntN(3)], dir)
		require.Empty(t, logs.All())
		requireBatches(t, read, write)(client)
		newWrite := write + random.Uint64N(1<<random.IntN(9))
		newRead := min(newWrite, read+random.Uint64N(1<<random.IntN(9)))
		advance(t, client, read, write, newRead, newWrite)
		read, write = newRead, newWrite
		require.NoError(t, client.Close(t.Context()))
	}
}

func TestQueueThatAnotherCollectorHasOpenIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	client, _ := open(t, NewFactory(), dir)
	require.NoError(t, client.Set(t.Context(), indexKey, []byte("not valid")))
	_, logs := start(t, NewFactory(), dir)
	assert.Empty(t, logs.All())
	assert.FileExists(t, filepath.Join(dir, queueFile))
}

func TestQueueDoesNotCloseANewStateDirectoryToOtherUsers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "otelcol-gpu")
	t.Setenv("STATE_DIRECTORY", dir)
	open(t, NewFactory(), dir+"/queue")
	for path, mode := range map[string]os.FileMode{dir: 0o755, dir + "/queue": 0o700, dir + "/queue/" + queueFile: 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm(), path)
	}
}
