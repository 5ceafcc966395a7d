package checkedstorage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// This file reads version 2 of bbolt's file format, as go.etcd.io/bbolt/internal/common defines it. bbolt's own reader and
// its Tx.Check trust the offsets in a mapped file, so on a damaged one they can fault, recurse for ever or use up the memory.

type pageHeader struct {
	ID       uint64
	Flags    uint16
	Count    uint16
	Overflow uint32
}

// meta is in each of the first two pages. The one with the later transaction counts.
type meta struct {
	Magic, Version, PageSize, Flags uint32
	Root                            bucketHeader
	Freelist, Pages, Transaction    uint64
	Checksum                        uint64
}

// bucketHeader has the root page 0 if the bucket's only page follows it directly.
type bucketHeader struct{ RootPage, Sequence uint64 }

// An element's Offset leads from the element itself to its key. A leaf's value follows the key.
type (
	branchElement struct {
		Offset, KeySize uint32
		Page            uint64
	}
	leafElement struct{ Flags, Offset, KeySize, ValueSize uint32 }
)

const (
	boltMagic   = 0xED0CDAED
	boltVersion = 2
	longestKey  = 32768

	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16

	branchPage = 1
	leafPage   = 2

	// The flags of a leaf's element.
	plainValue  = 0
	bucketValue = 1

	// storageBucket is the only bucket of the stock extension.
	storageBucket = "default"
)

// A visitor is given each key and value of a bucket, in order.
type visitor func(key string, value *io.SectionReader) error

// walkDatabase visits all that the stock extension has stored in a file. It fails if bbolt could not safely use the file.
func walkDatabase(file *os.File, visit visitor) error {
	current, err := currentMeta(file)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	db := &database{file: file, pageSize: int64(current.PageSize)}
	if needed := int64(current.Pages) * db.pageSize; info.Size() < needed {
		return fmt.Errorf("it is cut short, to %d of %d bytes", info.Size(), needed)
	}
	db.used = make([]bool, current.Pages)

	buckets := &bucketWalk{db: db, flags: bucketValue, visit: func(name string, value *io.SectionReader) error {
		var header bucketHeader
		if err := decode(value, 0, &header); err != nil || name != storageBucket {
			return errors.New("its list of buckets is not valid")
		}
		values := &bucketWalk{db: db, flags: plainValue, visit: visit}
		if header.RootPage == 0 {
			return values.elements(io.NewSectionReader(value, bucketHeaderSize, value.Size()-bucketHeaderSize), 0)
		}
		return values.page(header.RootPage)
	}}
	if err := buckets.page(current.Root.RootPage); err != nil {
		return err
	}
	// bbolt begins a file with the transactions 0 and 1, and the stock extension's first one makes the bucket.
	if buckets.latestKey == "" && current.Transaction > 1 {
		return errors.New("its list of buckets is empty")
	}
	return nil
}

func decode[T any](from io.ReaderAt, offset int64, into *T) error {
	return binary.Read(io.NewSectionReader(from, offset, int64(binary.Size(into))), binary.NativeEndian, into)
}

// currentMeta wants both copies whole. bbolt would go back to the older one, and lose a batch without a word.
func currentMeta(file io.ReaderAt) (meta, error) {
	first, err := readMeta(file, 0)
	if err != nil {
		return meta{}, err
	}
	second, err := readMeta(file, int64(first.PageSize))
	if second.Transaction > first.Transaction {
		return second, err
	}
	return first, err
}

func readMeta(file io.ReaderAt, offset int64) (m meta, err error) {
	if err := decode(file, offset+pageHeaderSize, &m); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return m, errors.New("it is cut short within its header")
	} else if err != nil {
		return m, err
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, m) // its size is fixed
	checksum := fnv.New64a()
	checksum.Write(encoded[:len(encoded)-checksum.Size()])
	if m.Magic != boltMagic || m.Version != boltVersion || m.Checksum != checksum.Sum64() {
		return m, errors.New("its header is not valid")
	}
	return m, nil
}

type database struct {
	file     io.ReaderAt
	pageSize int64
	// used marks the pages that have been reached, which also ends a walk that goes in a circle.
	used []bool
}

// claim returns a page with its overflow pages, each of which may be reached only once.
func (db *database) claim(id uint64) (*io.SectionReader, error) {
	pages := uint64(len(db.used))
	if id < 2 || id >= pages {
		return nil, fmt.Errorf("it refers to page %d, which holds no data", id)
	}
	var header pageHeader
	if err := decode(db.file, int64(id)*db.pageSize, &header); err != nil {
		return nil, err
	}
	last := id + uint64(header.Overflow)
	if header.ID != id || last >= pages {
		return nil, invalidPage(id)
	}
	for page := id; page <= last; page++ {
		if db.used[page] {
			return nil, fmt.Errorf("page %d is used twice", page)
		}
		db.used[page] = true
	}
	return io.NewSectionReader(db.file, int64(id)*db.pageSize, int64(last-id+1)*db.pageSize), nil
}

func invalidPage(id uint64) error { return fmt.Errorf("page %d is not valid", id) }

// bucketWalk goes through the tree of one bucket.
type bucketWalk struct {
	db    *database
	visit visitor
	// flags is what every leaf element must have.
	flags     uint32
	latestKey string
	// nextKey is the key that a branch has promised as the next, or empty.
	nextKey string
}

func (w *bucketWalk) page(id uint64) error {
	page, err := w.db.claim(id)
	if err != nil {
		return err
	}
	return w.elements(page, id)
}

// elements takes the id 0 for a page that is inside its bucket's header. Such a page is always a leaf.
func (w *bucketWalk) elements(page *io.SectionReader, id uint64) error {
	var header pageHeader
	if err := decode(page, 0, &header); err != nil {
		return invalidPage(id)
	}
	element := w.leaf
	switch {
	case header.Flags == branchPage && header.Count > 0 && id != 0:
		element = w.branch
	// bbolt removes an empty leaf, and keeps an empty bucket inside its header.
	case header.Flags != leafPage, header.Count == 0 && id != 0 && (w.nextKey != "" || w.flags == plainValue):
		return invalidPage(id)
	}
	for i := range int64(header.Count) {
		if err := element(page, id, pageHeaderSize+i*elementSize); err != nil {
			return err
		}
	}
	return nil
}

func (w *bucketWalk) branch(page *io.SectionReader, id uint64, at int64) error {
	var element branchElement
	if err := decode(page, at, &element); err != nil {
		return invalidPage(id)
	}
	key, ok := w.key(page, at+int64(element.Offset), element.KeySize)
	if !ok {
		return invalidPage(id)
	}
	w.nextKey = key
	return w.page(element.Page)
}

func (w *bucketWalk) leaf(page *io.SectionReader, id uint64, at int64) error {
	var element leafElement
	if err := decode(page, at, &element); err != nil {
		return invalidPage(id)
	}
	key, ok := w.key(page, at+int64(element.Offset), element.KeySize)
	start, size := at+int64(element.Offset)+int64(element.KeySize), int64(element.ValueSize)
	if !ok || element.Flags != w.flags || start+size > page.Size() {
		return invalidPage(id)
	}
	w.latestKey, w.nextKey = key, ""
	return w.visit(key, io.NewSectionReader(page, start, size))
}

// key reads a key, and reports whether it is one that may come next.
func (w *bucketWalk) key(page io.ReaderAt, offset int64, size uint32) (string, bool) {
	if size > longestKey {
		return "", false
	}
	text := make([]byte, size)
	_, err := page.ReadAt(text, offset)
	key := string(text)
	return key, err == nil && key > w.latestKey && (w.nextKey == "" || key == w.nextKey)
}
