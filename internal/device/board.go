package device

// BoardInfo is what a ticket or a comparison of GPUs needs besides the Identity. No collection reads it. A text that the
// driver does not give is empty.
type BoardInfo struct {
	PartNumber string
	// Module is the GPU's place on its baseboard.
	Module Opt[int]
	// Firmware has the version of each part but the VBIOS, by the part's name.
	Firmware map[string]string
	// LifetimeErrors has the counts of ECC errors by their place, where no reading has them.
	LifetimeErrors map[string]float64
	// Incomplete is true if a call for any of this has failed, and was not just unsupported.
	Incomplete bool

	Persistence Opt[bool]
	// PendingECC is the mode that the GPU will have after its next reset.
	ECC, PendingECC Opt[bool]
	// GraphicsClock and MemoryClock are the application clocks, in hertz.
	GraphicsClock, MemoryClock Opt[float64]
}
