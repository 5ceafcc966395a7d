package pcietest

import (
	"fmt"
	"testing"
)

// Node is a tree with the addresses of its GPUs and network adapters.
type Node struct {
	*Tree
	GPUs, Adapters []string
}

// H100Node adds to root a node with the GPUs of the scenario h100x8, and nine adapters. Each GPU shares a switch with
// the adapter of its index, and the ninth adapter has a switch of its own. The first four switches and the ninth are on
// NUMA node 0. The first switch is:
//
//	0000:15:01.0 ─ 0000:16:00.0 ┬ 0000:17:00.0 ─ 0000:18:00.0, the GPU
//	                            └ 0000:17:01.0 ─ 0000:19:00.0, the adapter
func H100Node(t testing.TB, root string) *Node {
	t.Helper()
	n := &Node{Tree: &Tree{T: t, Root: root}}
	for i, bus := range []int{0x18, 0x2a, 0x3a, 0x5d, 0x9a, 0xab, 0xba, 0xdb, 0x70} {
		at := func(kind func(string) Function, offset, slot int) Function {
			f := kind(fmt.Sprintf("0000:%02x:%02x.0", bus+offset, slot))
			f.NUMANode = bus / 0x80
			return f
		}
		rootPort, upstream, gpu, adapter := at(Bridge, -3, 1), at(Bridge, -2, 0), at(GPU, 0, 0), at(Adapter, 1, 0)
		n.Add(rootPort, upstream, at(Bridge, -1, 1), adapter)
		if n.Adapters = append(n.Adapters, adapter.Address); i < 8 {
			n.Add(upstream, at(Bridge, -1, 0), gpu)
			n.GPUs = append(n.GPUs, gpu.Address)
		}
	}
	return n
}
