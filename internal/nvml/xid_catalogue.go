package nvml

import "github.com/otelcol-gpu/otelcol-gpu/internal/device"

// The codes that get special treatment.
const (
	xidFallenOff = 79
	xidRecovery  = 154
)

func application(action device.Action, meaning string) device.XIDEntry {
	return device.XIDEntry{Class: device.XIDApplication, Action: action, Meaning: meaning}
}

func warning(action device.Action, meaning string) device.XIDEntry {
	return device.XIDEntry{Class: device.XIDWarning, Action: action, Meaning: meaning}
}

func fatal(action device.Action, meaning string) device.XIDEntry {
	return device.XIDEntry{Class: device.XIDFatal, Action: action, Meaning: meaning}
}

// broken is for a fatal XID whose cause is the GPU's own hardware.
func broken(action device.Action, meaning string) device.XIDEntry {
	entry := fatal(action, meaning)
	entry.Hardware = true
	return entry
}

// retired is for a code that NVIDIA lists as unused from Ampere on. Older GPUs still report some of them.
func retired(meaning string) device.XIDEntry { return warning(device.ActionWatch, meaning) }

// nvlink5 is for the errors of NVLink 5. Only the kernel's line says whether one is fatal.
func nvlink5(part string) device.XIDEntry {
	entry := warning(device.ActionCheckFabric, "an NVLink had an error in "+part)
	entry.Hardware = true
	return entry
}

const restart = device.ActionRestartApplication

// Each instance of an engine has a code of its own.
var (
	copyEngine   = application(restart, "a copy engine raised an exception")
	videoDecoder = application(restart, "a video decoder raised an exception")
	videoEncoder = application(restart, "a video encoder raised an exception")
	jpegDecoder  = application(restart, "a JPEG decoder raised an exception")
	opticalFlow  = application(restart, "the optical flow engine raised an exception")
	oldVideo     = retired("one of the older video engines had an error")
	quietMode    = retired("the quiet running mode changed level or failed a test")
	displayDump  = retired("the display engine's registers were logged after an error")
	testMessage  = warning(device.ActionNone, "the board's management controller sent a test message")
)

// catalogue has every code of NVIDIA's XID catalogue, whose immediate actions it follows. Codes 162 to 176 have no action
// there, or are only in the driver's nverror.h. Their actions, and all the classes, are model-labelled.
var catalogue = map[int]device.XIDEntry{
	1:   retired("the command queue was given a bad method"),
	2:   retired("the command queue was given a bad software method"),
	3:   retired("the command queue was given an unknown method"),
	4:   retired("a channel stayed busy"),
	5:   retired("the queue of rejected commands ran over"),
	6:   retired("a command stream could not be parsed"),
	7:   retired("a command stream was at an address that is not mapped"),
	8:   warning(restart, "work on the GPU stopped making progress"),
	9:   retired("the graphics engine was given a bad object"),
	10:  retired("the graphics engine stopped after a single step"),
	11:  application(restart, "a command stream asked for hardware that this GPU lacks"),
	12:  retired("the driver could not carry out a software method of the graphics engine"),
	13:  application(restart, "a kernel raised an exception, such as an illegal instruction or address"),
	14:  warning(device.ActionNone, "an error was simulated for a test"),
	15:  retired("the wait for a display's scan line timed out"),
	16:  retired("the wait for a display's vertical blank timed out"),
	17:  retired("a command had a bad parameter"),
	18:  retired("the GPU's access to the bus timed out"),
	19:  retired("the display engine missed a notification"),
	20:  oldVideo,
	21:  oldVideo,
	22:  oldVideo,
	23:  retired("logging of channel errors was turned on"),
	24:  retired("the graphics engine's wait for a semaphore timed out"),
	25:  application(restart, "a command stream asked for a notification that is not allowed"),
	26:  retired("the memory interface timed out"),
	27:  oldVideo,
	28:  oldVideo,
	29:  oldVideo,
	30:  retired("a bad address was accessed"),
	31:  application(restart, "a kernel touched memory that is not mapped"),
	32:  application(restart, "the GPU was sent a broken command stream"),
	33:  retired("the security engine had an error"),
	34:  oldVideo,
	35:  oldVideo,
	36:  oldVideo,
	37:  warning(device.ActionNone, "the firmware that switches contexts was asked for a method that it lacks"),
	38:  warning(device.ActionNone, "the firmware that switches contexts timed out"),
	39:  copyEngine,
	40:  copyEngine,
	41:  copyEngine,
	42:  retired("the video compositor had an error"),
	43:  application(device.ActionNone, "an application's work was stopped after its own fault"),
	44:  warning(device.ActionNone, "the graphics engine had a fault while it switched contexts"),
	45:  application(device.ActionNone, "work was cleaned up after a kill or another error"),
	46:  fatal(device.ActionReset, "the GPU timed out"),
	47:  videoEncoder,
	48:  broken(device.ActionReset, "memory had an error that ECC could not correct"),
	49:  quietMode,
	50:  quietMode,
	51:  quietMode,
	52:  quietMode,
	53:  retired("the clocks were lowered because of heat"),
	54:  fatal(device.ActionCheckPower, "the auxiliary power cable is not connected"),
	55:  retired("the temperature could not be read"),
	56:  retired("the display engine raised an exception"),
	57:  retired("the link to the GPU's memory could not be trained"),
	58:  retired("the GPU's memory failed a test"),
	59:  retired("the power management controller had an error"),
	60:  application(restart, "the security processor raised an exception"),
	61:  retired("one of the GPU's microcontrollers met a breakpoint"),
	62:  fatal(device.ActionReset, "one of the GPU's microcontrollers halted"),
	63:  warning(device.ActionWatch, "a bad memory row or page was marked for replacement"),
	64:  broken(device.ActionReset, "a bad memory row or page could not be marked for replacement"),
	65:  videoEncoder,
	66:  warning(device.ActionNone, "the firmware refused the driver access to a register"),
	67:  warning(device.ActionNone, "the firmware refused a request of the driver that failed its checks"),
	68:  application(restart, "the video decoder raised an exception"),
	69:  application(restart, "the graphics engine was given an invalid command"),
	70:  copyEngine,
	71:  copyEngine,
	72:  copyEngine,
	73:  videoEncoder,
	74:  broken(device.ActionReset, "an NVLink reported an error"),
	75:  copyEngine,
	76:  copyEngine,
	77:  copyEngine,
	78:  warning(device.ActionWatch, "a vGPU could not start; update the guest's or the host's driver so that they match"),
	79:  broken(device.ActionReboot, "the GPU can no longer be reached over PCIe"),
	80:  warning(restart, "a command stream failed its checksum on the way to the GPU"),
	81:  retired("the VGA unit had an error"),
	82:  jpegDecoder,
	83:  videoDecoder,
	84:  videoDecoder,
	85:  copyEngine,
	86:  opticalFlow,
	87:  retired("the driver made a telemetry report"),
	88:  videoDecoder,
	89:  videoDecoder,
	90:  retired("the L2 cache had an error"),
	91:  retired("a code that NVIDIA keeps in reserve"),
	92:  warning(device.ActionWatch, "ECC is correcting errors at a high rate"),
	93:  warning(device.ActionWatch, "the InfoROM has been written more often than planned"),
	94:  warning(restart, "a memory error could not be corrected, but harmed only one application"),
	95:  broken(device.ActionReset, "a memory error could be neither corrected nor kept to one application"),
	96:  videoDecoder,
	97:  videoDecoder,
	98:  videoDecoder,
	99:  jpegDecoder,
	100: jpegDecoder,
	101: jpegDecoder,
	102: jpegDecoder,
	103: jpegDecoder,
	104: jpegDecoder,
	105: jpegDecoder,
	106: testMessage,
	107: testMessage,
	108: warning(device.ActionNone, "an address could not be translated at the far end of an NVLink"),
	109: warning(device.ActionReset, "switching between applications timed out; reset only if it recurs with others"),
	110: broken(device.ActionReset, "the GPU detected a security fault"),
	111: retired("the graphics engine was given a bad bundle of state"),
	112: retired("a change of display mode failed"),
	113: retired("a DisplayPort link could not be trained"),
	114: retired("a display was not fed its pixels in time"),
	115: displayDump,
	116: displayDump,
	117: displayDump,
	118: displayDump,
	119: fatal(device.ActionReset, "the GPU's firmware (GSP) did not answer in time"),
	120: fatal(device.ActionReset, "the GPU's firmware (GSP) failed"),
	121: warning(device.ActionWatch, "the link to the CPU (C2C) had errors that were corrected"),
	122: retired("the board's flash memory could not be read"),
	123: retired("the board's flash memory could not be written"),
	124: retired("the board's flash memory could not be erased"),
	125: retired("the InfoROM's file system had an error"),
	126: copyEngine,
	127: copyEngine,
	128: copyEngine,
	129: copyEngine,
	130: copyEngine,
	131: copyEngine,
	132: copyEngine,
	133: copyEngine,
	134: copyEngine,
	135: copyEngine,
	136: broken(device.ActionReset, "a link could not be trained"),
	137: application(device.ActionNone, "an access over NVLink was refused by the GPU at the far end"),
	138: retired("the deep learning accelerator had an error"),
	139: opticalFlow,
	140: broken(device.ActionReset, "the driver could not recover from a memory error"),
	141: application(device.ActionNone, "CUDA's fast way of submitting work had an error"),
	142: warning(device.ActionWatch, "the fourth video encoder had an error; report it to the vendor"),
	143: broken(device.ActionReset, "the GPU failed to initialise"),
	144: nvlink5("its unit SAW"),
	145: nvlink5("its unit RLW"),
	146: nvlink5("its unit TLW"),
	147: nvlink5("its unit TREX"),
	148: nvlink5("its unit NVLPW"),
	149: nvlink5("its unit NETIR"),
	150: nvlink5("its unit MSE"),
	151: fatal(device.ActionReboot, "the keys for confidential computing could not be changed; restart the virtual machine"),
	152: warning(device.ActionNone, "the deep learning accelerator touched memory that is not mapped"),
	153: warning(device.ActionNone, "the deep learning accelerator timed out"),
	154: warning(device.ActionWatch, "the recovery that the driver asks for has changed"),
	155: fatal(device.ActionReset, "software took an NVLink down"),
	156: fatal(device.ActionReset, "a faulty part of the GPU was marked for replacement by a spare at the next reset"),
	157: warning(device.ActionWatch, "a faulty part of the GPU could not be marked for replacement"),
	158: fatal(device.ActionReset, "the GPU timed out and cannot go on"),
	159: warning(device.ActionWatch, "a request over the link to the CPU (C2C) failed; look for errors of unified memory beside it"),
	160: warning(device.ActionWatch, "a memory channel was marked for replacement"),
	161: warning(device.ActionWatch, "a memory channel could not be marked for replacement"),
	162: warning(device.ActionNone, "power smoothing is on again"),
	163: warning(device.ActionWatch, "power smoothing has turned itself off"),
	164: warning(device.ActionWatch, "the power smoothing circuit is near the end of its life"),
	165: warning(device.ActionWatch, "the power smoothing circuit is worn out"),
	166: warning(device.ActionCheckFabric, "an NVLink got confidential traffic before its encryption was set up"),
	167: broken(device.ActionReset, "a PCIe request timed out, and the GPU cannot go on"),
	168: warning(device.ActionWatch, "memory that the firmware keeps for itself had errors, so less is on offer"),
	169: fatal(device.ActionReset, "the security processor halted"),
	170: warning(device.ActionCheckFabric, "an NVLink had an error under confidential computing"),
	171: broken(device.ActionReset, "DRAM had an error that ECC could not correct"),
	172: broken(device.ActionReset, "SRAM had an error that ECC could not correct"),
	173: broken(device.ActionReset, "the link to the CPU (C2C) failed"),
	174: application(device.ActionNone, "a process's work was stopped when it was killed"),
	175: fatal(device.ActionReset, "the memory system stopped answering"),
	176: warning(device.ActionWatch, "the PCIe link had errors that were corrected"),
}

// XID implements device.Vendor. A code that the catalogue lacks is a warning.
func (Vendor) XID(code int) device.XID {
	entry, listed := catalogue[code]
	if !listed {
		entry = warning(device.ActionWatch, "not in this catalogue; see the kernel log and NVIDIA's list of XIDs")
		entry.Unlisted = true
	}
	entry.LineDecides = isNVLink5(code) || code == 74 || code == 155 || code == xidRecovery
	switch code {
	case xidFallenOff:
		entry.Announced, entry.Symptom = true, device.SymptomUnreachable
	case 119, 175:
		entry.Announced, entry.Symptom = true, device.SymptomAsksForReset
	case 120: // a failure of the firmware, for which the driver may send no event at all
		entry.Symptom = device.SymptomAsksForReset
	}
	return device.XID{Code: code, XIDEntry: entry}
}

// LostXID implements device.Vendor.
func (v Vendor) LostXID() device.XID { return v.XID(xidFallenOff) }

// Announcement returns what stands for XID 79, 119 or 175 when the driver has announced one without its code.
// NVML too uses the code 999 for an XID that it cannot name.
func Announcement() device.XID {
	const meaning = "the driver has given up on the GPU, which has left the bus or whose firmware does not answer"
	return device.XID{Code: device.UnknownXID, XIDEntry: fatal(device.ActionReset, meaning), Announcement: true}
}

func isNVLink5(code int) bool { return code >= 144 && code <= 150 }
