package device

// HealthState is the verdict on a device, in order of gravity.
type HealthState uint8

// The states.
const (
	HealthOK               HealthState = iota // ok
	HealthDegraded                            // degraded
	HealthPredictedFailure                    // predicted_failure
	HealthFailed                              // failed
)

// Action is what an operator should do, from the mildest to the most drastic.
type Action uint8

// The actions.
const (
	ActionNone               Action = iota // none
	ActionWatch                            // watch
	ActionRestartApplication               // restart_application
	ActionCheckCooling                     // check_cooling
	ActionCheckPower                       // check_power
	ActionCheckFabric                      // check_fabric
	ActionCheckNetwork                     // check_network
	ActionReseat                           // reseat_gpu
	ActionDrain                            // drain_gpu
	ActionReset                            // reset_gpu
	ActionReboot                           // reboot_node
	ActionReplace                          // replace_gpu
)

// ConditionName says what is wrong with a GPU or a network port.
type ConditionName uint8

// The conditions.
const (
	ConditionLost              ConditionName = iota // lost
	ConditionUnresponsive                           // unresponsive
	ConditionRecoveryAction                         // recovery_action
	ConditionFatalXID                               // fatal_xid
	ConditionUncorrectedECC                         // uncorrected_ecc
	ConditionRemapPending                           // row_remap_pending
	ConditionRemapFailed                            // row_remap_failed
	ConditionPagesPending                           // page_retirement_pending
	ConditionHardwareSlowdown                       // hardware_slowdown
	ConditionPowerBrake                             // power_brake
	ConditionPCIeNarrow                             // pcie_link_narrow
	ConditionNVLinkDown                             // nvlink_down
	ConditionFabricUnhealthy                        // fabric_unhealthy
	ConditionNVLinkErrors                           // nvlink_errors
	ConditionNVLinkFlapping                         // nvlink_flapping
	ConditionNVLinkDiscovery                        // nvlink_discovery_failed
	ConditionSwitchFault                            // nvswitch_fault
	ConditionFabricManagerDown                      // fabric_manager_down
	ConditionPCIeErrors                             // pcie_errors
	ConditionPCIeSlow                               // pcie_link_slow
	ConditionUnrepairable                           // memory_unrepairable
	ConditionSRAMErrors                             // sram_errors
	ConditionRepairPending                          // repair_pending
	ConditionSparesExhausted                        // spare_rows_exhausted
	ConditionCorrectedECC                           // corrected_ecc
	ConditionInfoROMCorrupt                         // inforom_corrupt
	ConditionRepeatedFault                          // repeated_fault
	ConditionPortDown                               // port_down
	ConditionPortFlapping                           // port_flapping
	ConditionPortErrors                             // port_errors
	ConditionPortSlow                               // port_slow
	NumConditions
)

// Condition is one thing that is wrong.
type Condition struct {
	Name   ConditionName `json:"name"`
	State  HealthState   `json:"state"`
	Action Action        `json:"action"`
	// Detail says it in words. It changes only when there is news.
	Detail string `json:"detail"`
	// Drains is true if the node should take no new work while the condition holds.
	Drains bool `json:"drains,omitempty"`
}

// Verdict is the state of a GPU or a network port, and why.
type Verdict struct {
	State HealthState
	// Action is the most drastic that a condition calls for.
	Action Action
	// Cleared has those that once held, each with another name or action than any in Holding.
	Holding, Cleared []Condition
}

// Fabric is the value of the reading FabricHealth.
type Fabric uint8

// The states of a GPU's place in an NVLink fabric.
const (
	FabricHealthy Fabric = iota
	FabricJoining
	FabricLimited
	FabricUnhealthy
	// FabricUnused is a GPU that has not begun to join, and can work without.
	FabricUnused
)
