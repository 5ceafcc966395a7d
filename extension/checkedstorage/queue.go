package checkedstorage

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"google.golang.org/protobuf/encoding/protowire"
)

// indexKey holds exporterhelper's PersistentMetadata, a protobuf message that says which batches wait.
const indexKey = "qmv0"

// The fields of that message.
const (
	itemsField protowire.Number = iota + 1
	bytesField
	readField
	writeField
	dispatchedField
)

// mostMissing is how many batches the index may list that the file lacks. A write that fails, as on a full disk, leaves such
// a gap. The exporter steps through a gap one number at a time, and blocks its pipelines meanwhile.
const mostMissing = 1 << 16

// checkQueue reads a whole send queue, and returns what is wrong with it.
func checkQueue(file *os.File) error {
	var (
		batches     uint64
		index       []byte
		hasIndex    bool
		latestBatch string
		checksum    = crc32.NewIEEE()
		buffer      = make([]byte, 64<<10)
	)
	err := walkDatabase(file, func(key string, value *io.SectionReader) (err error) {
		switch {
		case isBatch(key):
			batches, latestBatch = batches+1, key
			checksum.Reset()
			_, err = io.CopyBuffer(checksum, value, buffer)
		case key == latestBatch+checksumSuffix:
			var stored []byte
			if stored, err = io.ReadAll(io.LimitReader(value, crc32.Size+1)); err == nil && !bytes.Equal(stored, checksum.Sum(nil)) {
				err = fmt.Errorf("the checksum of batch %s is wrong", latestBatch)
			}
		case key == indexKey:
			hasIndex = true
			index, err = io.ReadAll(io.LimitReader(value, 1<<20))
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case batches > 0 && !hasIndex:
		return errors.New("it has batches and no index")
	case !indexFits(index, batches):
		return errors.New("its index does not fit its batches")
	}
	return nil
}

// indexFits reports whether the exporter can work with an index, in a file that has this many batches.
func indexFits(index []byte, batches uint64) bool {
	var numbers [dispatchedField]uint64
	dispatched := false
	for len(index) > 0 {
		field, kind, length := protowire.ConsumeField(index)
		switch {
		case length < 0:
			return false
		case field < dispatchedField && kind == protowire.Fixed64Type:
			numbers[field], _ = protowire.ConsumeFixed64(index[protowire.SizeTag(field):])
		case field == dispatchedField && kind == protowire.BytesType:
			dispatched = true
		default:
			return false
		}
		index = index[length:]
	}
	read, write := numbers[readField], numbers[writeField]
	if read == write && !dispatched {
		// Sizes are corrected only when the last batch leaves, so an empty queue that counts as full would stay so.
		return numbers[itemsField] == 0 && numbers[bytesField] == 0
	}
	return read <= write && write-read <= batches+mostMissing
}
