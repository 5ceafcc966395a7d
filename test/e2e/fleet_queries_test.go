//go:build deploy

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const fleetDashboard = "../../deploy/grafana/dashboard.json"

// fleetQueries returns the queries of the recording rules, the docs and the dashboard, by name.
func fleetQueries(t *testing.T) map[string]string {
	t.Helper()
	queries := map[string]string{}
	add := func(name, promQL string) {
		require.NotContains(t, queries, name)
		queries[name] = promQL
	}
	for _, rule := range fleetRules(t, "recording.yml") {
		add(rule.Record, rule.Expr)
	}

	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```promql\n(.*?)```")
	for _, page := range pages {
		n := 0
		for _, block := range blocks.FindAllStringSubmatch(readFile(t, page), -1) {
			// An indented line continues a query, and so does a closing bracket.
			for line := range strings.Lines(strings.NewReplacer("\n ", " ", "\n)", ")").Replace(block[1])) {
				if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
					n++
					add(fmt.Sprint(filepath.Base(page), " ", n), line)
				}
			}
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\| ([^|]+) \\| `([^`]+)` \\|").FindAllStringSubmatch(readFile(t, "../../docs/saturation.md"), -1) {
		add("saturation.md "+row[1], row[2])
	}

	var board struct {
		Panels []struct {
			Title   string
			Targets []struct{ RefID, Expr string }
		}
		Templating struct {
			List []struct{ Name, Query string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(readFile(t, fleetDashboard)), &board))
	variables := strings.NewReplacer("$host", ".+", "$gpu", fleetGPU+"1", "$job", jobName, "$__rate_interval", "1m", "$__range", "3h")
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			add("panel "+panel.Title+" "+target.RefID, variables.Replace(target.Expr))
		}
	}
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, v := range board.Templating.List {
		if m := labelValues.FindStringSubmatch(v.Query); m != nil {
			add("variable "+v.Name, fmt.Sprintf("group by (%s) (%s)", m[2], variables.Replace(m[1])))
		}
	}
	return queries
}

// What the simulated hosts are set to, in the order eight, mig, ampere.
const (
	fleetMiB   = 1 << 20
	fleetHours = 5.0 / 3600 // fleetWindow

	fleetA100Watts  = 49.68
	fleetA100Memory = 8242.0 / 40960
	fleetWatts      = 8*400 + 432.21 + fleetA100Watts
	fleetBusy       = 8*0.5 + 3.0/7
	fleetHeld       = 8 + 3.0/7 + 4.0/7
	fleetMemory     = 8*40000.0/81559 + 11125.0/81559 + fleetA100Memory
	fleetMIGMemory  = 11091.0/40448 + 17.0/20096 + 2*9.0/9984 + 6181.0/20096 + 2061.0/4864
	fleetPCIe       = (8*(3+6) + 9 + 19) * fleetMiB
	fleetNVLink     = 8 * 18 * 2 * 1000 * 1024

	// The Slurm job has a fifth of each of the eight GPUs, half of a 3g instance and all of another.
	fleetJobHeld  = 8.0/5 + 1.5/7 + 3.0/7
	fleetJobWatts = 8*400*(0.2+0.5/5) + 432.21*1.5/7 + fleetA100Watts*3/7
	fleetPodWatts = 8 * 400 * (0.3 + 0.5/5)
	// Users have the job, a login and the service.
	fleetUserHeld  = fleetJobHeld + 2*8.0/5 + 1.5/7
	fleetUserWatts = fleetJobWatts + 2*8*400*0.5/5 + 432.21*1.5/7
)

// fleetHealthy is what each query gives on the healthy fleet.
var fleetHealthy = map[string]fleetWant{
	"gpu:busy:rate5m":                    {12, fleetBusy},
	"gpu:utilization:max5m":              {8, 4},
	"gpu:memory:ratio":                   {16, fleetMemory + fleetMIGMemory},
	"gpu:memory:avg5m":                   {16, fleetMemory + fleetMIGMemory},
	"gpu:memory:max5m":                   {16, fleetMemory + fleetMIGMemory},
	"gpu:memory_pressure:rate5m":         {16, 0},
	"gpu:memory_bandwidth:avg5m":         {8, 1.6},
	"gpu:memory_bandwidth:max5m":         {8, 1.6},
	"gpu:energy_joules:rate5m":           {10, fleetWatts},
	"gpu:power_watts:max5m":              {10, fleetWatts},
	"gpu:thermal_margin_celsius:min":     {10, 8*25 + 24 + 89 - 33},
	"gpu:throttled:rate5m":               {10, 1},
	"gpu_reason:throttled:rate5m":        {60, 1},
	"gpu_policy:throttled:rate5m":        {50, 1},
	"gpu_engine:activity:avg5m":          {96, 8*1.81 + 3.17},
	"gpu:sm_occupancy:avg5m":             {12, 9 * 0.25},
	"gpu_direction:pcie_bytes:rate5m":    {20, fleetPCIe},
	"gpu_direction:nvlink_bytes:rate5m":  {16, fleetNVLink},
	"gpu_workload:held:rate5m":           {45, fleetHeld},
	"gpu_workload:busy:rate5m":           {40, 4},
	"gpu_workload:idle:rate5m":           {40, fleetUnchecked},
	"gpu_workload:energy_joules:rate5m":  {45 + 10, fleetWatts}, // Each GPU also has an unattributed series.
	"gpu:unallocated:rate5m":             {10, 10 - fleetHeld},
	"gpu_workload:memory_quota:ratio":    {8, 8 * 1024.0 / 3000},
	"gpu_workload:compute_quota:avg5m":   {8, 0},
	"namespace:gpu_held:rate5m":          {1, fleetUnchecked},
	"namespace:gpu_energy_joules:rate5m": {1, fleetUnchecked},
	"slurm_job:gpu_held:rate5m":          {1, fleetUnchecked},
	"slurm_job:gpu_energy_joules:rate5m": {1, fleetUnchecked},
	"user:gpu_held:rate5m":               {2, fleetUnchecked},
	"user:gpu_energy_joules:rate5m":      {2, fleetUnchecked},

	"saturation.md Mean compute use, in GPUs":         {12, fleetBusy},
	"saturation.md Peak compute use":                  {8, 4},
	"saturation.md Mean memory use":                   {10, fleetMemory},
	"saturation.md Peak memory use":                   {10, fleetMemory},
	"saturation.md Fraction under memory pressure":    {10, 0},
	"saturation.md Mean memory use of a MIG device":   {6, fleetMIGMemory},
	"saturation.md Peak memory use of a MIG device":   {6, fleetMIGMemory},
	"saturation.md Its fraction under pressure":       {6, 0},
	"saturation.md Mean memory-bandwidth use":         {8, 1.6},
	"saturation.md Its peak":                          {8, 1.6},
	"saturation.md Mean power":                        {10, fleetWatts},
	"saturation.md Peak power":                        {10, fleetWatts},
	"saturation.md Fraction throttled":                {10, 1},
	"saturation.md The same by reason":                {60, 1},
	"saturation.md The same by policy, but for power": {40, 0},
	"saturation.md SM activity":                       {12, 8*0.4 + 0.98},
	"saturation.md Memory interface activity":         {12, 8*0.2 + 0.18},
	"saturation.md SM occupancy":                      {12, 9 * 0.25},
	"saturation.md PCIe traffic":                      {18, fleetPCIe},
	"saturation.md PCIe traffic, estimated":           {20, fleetPCIe},
	"saturation.md NVLink traffic":                    {16, fleetNVLink},

	"sharing.md 1": {8, 8.0 / 5},
	"sharing.md 2": {10, 10 - fleetHeld},
	"teams.md 1":   {1, 8.0 / 5 * fleetHours},
	"usage.md 2":   {3, (10 - fleetHeld) * fleetHours},

	"workloads.md 1": {1, 8.0 / 5 * fleetHours},
	"workloads.md 2": {1, fleetJobHeld * fleetHours},
	"workloads.md 3": {2, fleetUserHeld * fleetHours},
	"workloads.md 4": {1, fleetPodWatts * fleetHours / 1000},
	"workloads.md 5": {1, fleetJobWatts * fleetHours / 1000},
	"workloads.md 6": {2, fleetUserWatts * fleetHours / 1000},
	"workloads.md 7": {5, 3 * 8.0 / 5 * fleetHours},
	"workloads.md 8": {5, fleetUnchecked},
	"workloads.md 9": {8, 8 * 1024.0 / 3000},

	"variable host":                               {3, 3},
	"variable gpu":                                {17, 17},
	"panel GPUs A":                                {1, 10},
	"panel GPUs not healthy A":                    {1, 0},
	"panel Hosts with the driver down A":          {1, 0},
	"panel Total power A":                         {1, fleetWatts},
	"panel GPUs by model A":                       {2, 10},
	"panel Busy GPUs by model A":                  {1, fleetBusy},
	"panel Memory in use by model A":              {2, (fleetMemory-fleetA100Memory)/9 + fleetA100Memory},
	"panel Power by model A":                      {2, fleetWatts},
	"panel Time throttled by model A":             {2, 1.0 / 9},
	"panel Least thermal margin by model A":       {2, 24 + 89 - 33},
	"panel Unallocated GPUs by model A":           {2, 10 - fleetHeld},
	"panel GPU-hours that nobody held, by host A": {3, (10 - fleetHeld) * fleetHours},
	"panel Utilization A":                         {5, 0.5},
	"panel Utilization B":                         {1, 0.5},
	"panel Activity A":                            {8, 1.81},
	"panel Memory A":                              {1, 40000 * fleetMiB},
	"panel Memory B":                              {1, 81559 * fleetMiB},
	"panel Power A":                               {1, 400},
	"panel Power B":                               {1, 400},
	"panel Power C":                               {1, 700},
	"panel Temperature A":                         {2, 60 + 55},
	"panel Temperature B":                         {1, 25},
	"panel Time throttled A":                      {6, 1},
	"panel Clocks A":                              {4, (2*1980 + 2619 + 1545) * 1e6},
	"panel Traffic A":                             {2, (3 + 6) * fleetMiB},
	"panel Traffic B":                             {2, fleetNVLink / 8},
	"panel XIDs so far A":                         {3, 0},
	"panel NVLinks of $gpu A":                     {2, 18},
	"panel PCIe link of $gpu A":                   {2, 2 * 5},
	"panel PCIe link of $gpu B":                   {2, 2 * 16},
	"panel PCIe errors at GPUs so far A":          {9, 9 * 9},
	"panel Ports up A":                            {1, 9},
	"panel Ports not healthy A":                   {1, 0},
	"panel Ports by speed A":                      {1, 9},
	"panel Port traffic A":                        {18, 0},
	"panel GPUs held A":                           {5, fleetHeld},
	"panel GPUs kept busy A":                      {5, 4},
	"panel Memory held A":                         {5, (64*512 + 7484 + 2296 + 1272 + 4096 + 2*2048) * fleetMiB},
	"panel Power drawn A":                         {6, fleetWatts},
	"panel GPU-hours held without work A":         {5, 3 * 8.0 / 5 * fleetHours},
	"panel Memory against quota A":                {1, 1024.0 / 3000},
	"panel GPU-hours by namespace A":              {1, 8.0 / 5 * fleetHours},
	"panel GPU-hours by user A":                   {2, fleetUserHeld * fleetHours},
}

// fleetScheduled has the queries that need what Slurm's controller says, which these hosts lack.
// alerts_test.yml checks the rules, and TestDeployUsageOfAnAwkwardFleet the others.
var fleetScheduled = []string{
	"slurm_job:info:group5m", "slurm_account_partition:gpu_held:rate5m", "slurm_account_partition:gpu_energy_joules:rate5m",
	"usage.md 1", "panel GPU-hours by Slurm account A", "panel GPU-hours by Slurm partition A",
}

// fleetFaulty is what the remaining queries give with fleetFaults. Until then they give nothing.
var fleetFaulty = map[string]fleetWant{
	"health.md 1":    {4, 4},
	"health.md 2":    {4, 4},
	"health.md 3":    {1, fleetUnchecked},
	"panel Faults A": {4, 4},
}

// fleetLinksFaulty is the same for the faults of links, switches and ports.
var fleetLinksFaulty = map[string]fleetWant{
	"nvswitch:new_sxids:group10m": {2, 2},
	"port:down:group3m":           {1, 1},
	"port:down_together:group3m":  {},

	"network.md 1": {2, 2},
	"network.md 2": {1, fleetUnchecked},
	"nvlink.md 1":  {2, 2},
	"nvlink.md 2":  {1, 0},
	"nvlink.md 3":  {1, fleetUnchecked},
	"pcie.md 1":    {1, 1},
	"pcie.md 2":    {1, fleetUnchecked},
	"pcie.md 3":    {1, 7},

	"panel NVLinks down A":                           {1, 1},
	"panel NVLink errors so far A":                   {1, fleetUnchecked},
	"panel NVLink bit error ratio A":                 {1, 3e-15},
	"panel NVSwitch SXids so far A":                  {2, fleetUnchecked},
	"panel C2C errors so far A":                      {1, 5},
	"panel PCIe errors in the kernel (AER) so far A": {1, 7},
	"panel Port errors so far A":                     {1, 500},
	"panel Faults of ports A":                        {2, 2},
}
