package device

// Vendor is what a driver's package knows of its maker's codes and hardware. Its methods make no driver call.
type Vendor interface {
	// Name is the maker's, as in the attribute hw.vendor.
	Name() string
	// LibraryName is what operators call the library through which the driver is read.
	LibraryName() string
	// IsGPU reports whether a PCI function is one of the vendor's GPUs. The ids are as sysfs writes them.
	IsGPU(pciVendor, pciClass string) bool

	// Remedy says what an operator can do about a state of the driver.
	Remedy(DriverState) string
	// ReadingRemedy says what an operator can do about readings that are absent because of a fault, if anything.
	ReadingRemedy(Fault) string
	// UnreadableGPURemedy is for a GPU that fails its calls, and MissingGPURemedy for one that the driver does not list.
	UnreadableGPURemedy() string
	MissingGPURemedy() string

	// Throttles decodes the reading ClockReasons.
	Throttles(clockReasons float64) Throttles
	// Recovery decodes the reading RecoveryAction. It is absent if the driver asks for nothing.
	Recovery(action float64) Opt[Condition]

	// XID returns an XID with what the catalogue says of its code.
	XID(code int) XID
	// LostXID returns the XID of a GPU that has left the bus.
	LostXID() XID
	// IsDriverLoad reports whether a record of the kernel log says that the driver has been loaded.
	IsDriverLoad(record string) bool
	// ParseXID returns the XID that a record of the kernel log reports, if it reports one, and the GPU's bus id.
	ParseXID(record string) (xid XID, busID string, ok bool)
	// ParseSXID returns the error of an NVSwitch that a record of the kernel log reports, if it reports one.
	ParseSXID(record string) (sxid SXID, ok bool)
	// IsLinkDiscoveryFailure reports whether a record says that the driver could not find out which NVLinks a GPU has.
	// It does not say which GPU.
	IsLinkDiscoveryFailure(record string) bool
	// FabricManagerName is the name of the daemon that runs a node's switches.
	FabricManagerName() string
}
