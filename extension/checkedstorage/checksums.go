package checkedstorage

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// checksumSuffix makes the key of a batch's checksum from the batch's own, and sorts it directly after that. With the
// checksum under a key of its own, the stock extension can read our files and we can read its files.
const checksumSuffix = ".crc32"

// isBatch reports whether a key is that of a batch, which a queue stores under its number.
func isBatch(key string) bool {
	_, err := strconv.ParseUint(key, 10, 64)
	return err == nil
}

// checksummingClient stores a checksum with each batch. bbolt has none for values, so a changed byte would be sent as a figure.
type checksummingClient struct{ storage.Client }

func (c checksummingClient) Set(ctx context.Context, key string, value []byte) error {
	return c.Batch(ctx, storage.SetOperation(key, value))
}

func (c checksummingClient) Delete(ctx context.Context, key string) error {
	return c.Batch(ctx, storage.DeleteOperation(key))
}

func (c checksummingClient) Batch(ctx context.Context, operations ...*storage.Operation) error {
	all := slices.Clone(operations)
	for _, op := range operations {
		switch {
		case op.Type == storage.Set && isBatch(op.Key):
			sum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(op.Value))
			all = append(all, storage.SetOperation(op.Key+checksumSuffix, sum))
		case op.Type == storage.Delete && isBatch(op.Key):
			all = append(all, storage.DeleteOperation(op.Key+checksumSuffix))
		}
	}
	return c.Client.Batch(ctx, all...)
}
