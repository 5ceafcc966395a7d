package usage

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var march2 = Period{time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), time.Date(2026, 3, 3, 0, 0, 0, 0, time.UTC)}

func pricesOf(t *testing.T, texts ...string) (p Prices) {
	t.Helper()
	for _, text := range texts {
		require.NoError(t, p.AddGPUHour(text), text)
	}
	return p
}

func reportOf(prices Prices, by Grouping, uses ...Use) *Report {
	tally := NewTally(&Query{Period: march2, By: []Grouping{by}, Prices: prices})
	for i := range uses {
		uses[i].Part = march2
		tally.Add(&uses[i])
	}
	return tally.Report()
}

func csvOf(t testing.TB, r *Report) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, r.WriteCSV(&text))
	return text.String()
}

func TestAPriceIsTakenAsPeopleTypeItOrRefused(t *testing.T) {
	for _, text := range []string{"2.5", "2,50", "$2.50", "2,50 €", "EUR 2.50", " 2.50 usd/h ", "2.50/GPU-hour", "h100 = 2.50"} {
		p := pricesOf(t, text)
		got, err := p.ofGPUHour("NVIDIA H100")
		require.NoError(t, err, text)
		assert.InDelta(t, 2.5, got, 0, text)
	}
	for text, says := range map[string]string{
		"": "such as 2.50", "-1": "such as 2.50", "NaN": "such as 2.50", "1e3": "such as 2.50", "30ct": "such as 2.50",
		"2.50/day": "such as 2.50", "H100:2": "H100=3.20", "=2": "no model", "1,250": "1250 or 1.250", ".50": "shell",
		"A10=€1": "another price in $", "a100=3": "second price",
	} {
		p := pricesOf(t, "A100=$2")
		require.ErrorContains(t, p.AddGPUHour(text), says, text)
	}
}

func TestAModelGetsThePriceThatFitsItBest(t *testing.T) {
	p := pricesOf(t, "A10=1", "A100=2", "a100 80gb=3", "PCIe=4")
	for model, want := range map[string]float64{"NVIDIA A10": 1, "NVIDIA A100-SXM4-40GB": 2, "NVIDIA A100 80GB PCIe": 3} {
		got, err := p.ofGPUHour(model)
		require.NoError(t, err)
		assert.InDelta(t, want, got, 0, model)
	}
	for model, says := range map[string]string{"NVIDIA A100-PCIE-40GB": "two prices", "NVIDIA L4": "no price"} {
		_, err := p.ofGPUHour(model)
		require.EqualError(t, err, says)
	}
}

func TestWhatIsNotKnownIsNotZero(t *testing.T) {
	r := reportOf(pricesOf(t, "H100=2", "B200=9"), ByUser,
		Use{Kind: device.WorkloadUser, User: "a", Model: "H100", Spent: Spent{Held: 7200, Measured: 3600, Busy: 900, Joules: device.Some(3.6e6)}},
		Use{Kind: device.WorkloadUser, User: "b", Model: "A100", Spent: Spent{Held: 3600}},
		Use{Kind: device.WorkloadUnattributed, Model: "H100", Spent: Spent{Held: 36000, Joules: device.Some(1.8e6)}})
	assert.Equal(t, `row,user,gpu_hours,busy_gpu_hours,idle_gpu_hours,unmeasured_gpu_hours,energy_kwh,cost,`+
		`stalled_gpu_hours,sm_utilization,tensor_utilization,flop_utilization,profiled_gpu_hours
held,a,2,0.25,0.75,1,1,4,,,,,
held,b,1,,,1,,,,,,,
unallocated,,10,,,,0.5,20,,,,,
total,,13,0.25,0.75,2,1.5,,,,,,
`, csvOf(t, r))
	assert.Regexp(t, `"A100" has no price.*"b200" fits none.*given no energy`, strings.Join(r.Notes, " "))
}

func TestMeansAreWeightedByTheTimeInWhichTheyWereMeasured(t *testing.T) {
	use := func(user, model string, stalled device.Opt[float64], a device.Activity) Use {
		progress := device.Progress{Stalled: stalled, Activity: device.Some(a)}
		return Use{Kind: device.WorkloadUser, User: user, Model: model, Spent: Spent{Held: 36000, Progress: progress}}
	}
	assert.Contains(t, csvOf(t, reportOf(Prices{}, ByUser,
		use("a", "H100", device.Some(1800.0), device.Activity{Measured: 3600, SM: 3600, Tensor: 2880, FLOP: 1440}),
		use("a", "B200", device.Opt[float64]{}, device.Activity{Measured: 10800, SM: 2160}),
		use("b", "H100", device.Some(0.0), device.Activity{Measured: 14400}),
		use("c", "A100", device.Opt[float64]{}, device.Activity{}))), `
held,a,20,,,20,,,0.5,0.4,0.2,0.1,4
held,b,10,,,10,,,0,0,0,0,4
held,c,10,,,10,,,,,,,
total,,40,,,40,,,0.5,0.2,0.1,0.05,8
`)
}

func TestEnergyThatIsNotKnownDoesNotCostNothing(t *testing.T) {
	var p Prices
	require.NoError(t, p.SetKWh("0,30 SEK"))
	r := reportOf(p, ByUser, Use{User: "a", Spent: Spent{Held: 7200, Joules: device.Some(3.6e6)}}, Use{User: "b", Spent: Spent{Held: 3600}})
	assert.Equal(t, []*float64{new(0.3), nil}, []*float64{r.Rows[0].Cost, r.Rows[1].Cost})
}

func TestJSONHasEachRowAndThePrices(t *testing.T) {
	var text strings.Builder
	require.NoError(t, reportOf(pricesOf(t, "$2"), ByUser,
		Use{Kind: device.WorkloadUser, User: "a", Model: "H100", Spent: Spent{Held: 3600}},
		Use{Kind: device.WorkloadUnattributed, Model: "H100", Spent: Spent{Held: 1800}}).WriteJSON(&text))
	const unknown = `"busy_gpu_hours": null, "idle_gpu_hours": null, "energy_kwh": null, "stalled_gpu_hours": null,
		"sm_utilization": null, "tensor_utilization": null, "flop_utilization": null, "profiled_gpu_hours": null`
	assert.JSONEq(t, `{"since": "2026-03-02T00:00:00Z", "until": "2026-03-03T00:00:00Z", "by": ["user"], "currency": "$",
		"prices": {"gpu_hour": {"H100": 2}}, "notes": [], "coverage": {"gpus": 0, "no_data_gpu_hours": 0, "no_data_ratio": 1, "gaps": []},
		"rows": [{"row": "held", "user": "a", "gpu_hours": 1, "unmeasured_gpu_hours": 1, "cost": 2, `+unknown+`},
			{"row": "unallocated", "user": null, "gpu_hours": 0.5, "unmeasured_gpu_hours": null, "cost": 1, `+unknown+`}],
		"total": {"gpu_hours": 1.5, "unmeasured_gpu_hours": 1, "cost": 3, `+unknown+`}}`, text.String())
}

func FuzzANameStaysTextInJSON(f *testing.F) {
	for _, name := range []string{`a"b`, `a\`, "zoë", "\x1b[2J", "\u009b2J", "\u202eab", "\x7f", "\xff"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		var text strings.Builder
		require.NoError(t, reportOf(Prices{}, ByUser, Use{User: name[:min(len(name), 200)]}).WriteJSON(&text))
		var r struct{ Rows []struct{ User string } }
		require.NoError(t, json.Unmarshal([]byte(text.String()), &r))
		require.Equal(t, device.Text(name[:min(len(name), 200)], device.MaxPath), r.Rows[0].User)
	})
}

func TestAWorkloadThatIsBusierThanItsShareHidesNoIdleTime(t *testing.T) {
	r := reportOf(Prices{}, ByModel,
		Use{Kind: device.WorkloadPod, Spent: Spent{Held: 1800, Measured: 1800, Busy: 3600}},
		Use{Kind: device.WorkloadPod, Spent: Spent{Held: 1800, Measured: 1800}})
	assert.Equal(t, []*float64{new(1.0), new(0.5)}, []*float64{r.Total.Busy, r.Total.Idle})
	assert.Contains(t, strings.Join(r.Notes, " "), "more than their share")
}

func TestOnlyACSVThatIsNotASCIIHasAByteOrderMark(t *testing.T) {
	assert.True(t, strings.HasPrefix(csvOf(t, reportOf(Prices{}, ByUser, Use{User: "zoë"})), "\ufeffrow,"))
	assert.True(t, strings.HasPrefix(csvOf(t, reportOf(Prices{}, ByUser, Use{User: "a\tb"})), "\ufeffrow,"), "the tab is replaced")
	assert.True(t, strings.HasPrefix(csvOf(t, reportOf(Prices{}, ByUser, Use{User: "zoe"})), "row,"))
}

func TestDaysFollowTheClockWhereSummerTimeBeginsAtMidnight(t *testing.T) {
	zone, err := time.LoadLocation("America/Santiago")
	require.NoError(t, err)
	q := Query{Period: Period{Midnight(2025, 9, 6, zone), Midnight(2025, 9, 9, zone)}, By: []Grouping{ByDay}}
	hours := map[int]float64{}
	for _, part := range q.Parts() {
		hours[part.From.Day()] += part.Seconds() / 3600
	}
	assert.Equal(t, map[int]float64{6: 24, 7: 23, 8: 24}, hours)
}

func TestGroupingsAreTakenAsPeopleTypeThem(t *testing.T) {
	got, err := ParseGroupings([]string{"Users", " GPU model", "user", "label: app.kubernetes.io/Name"})
	require.NoError(t, err)
	assert.Equal(t, []Grouping{ByUser, ByModel, "label:app.kubernetes.io/Name"}, got)
	for _, text := range []string{"team", "label", `label:a"b`, "user:ada", ""} {
		_, err := ParseGroupings([]string{text})
		require.ErrorContains(t, err, "as in label:team", text)
	}
}

func FuzzPrice(f *testing.F) {
	f.Add("H100=$3.20/h")
	f.Add("2,50 €")
	f.Fuzz(func(t *testing.T, text string) {
		var p Prices
		if p.AddGPUHour(text) == nil {
			price := p.gpuHour[0].price
			require.True(t, price >= 0 && !math.IsInf(price, 0), price)
		}
	})
}

func FuzzNoCellIsAFormula(f *testing.F) {
	for _, name := range []string{"=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a,=1", "a;=1", `a;"=1`, "a\n=1", `",=1`} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		text := csvOf(t, reportOf(Prices{}, ByWorkload, Use{Kind: device.WorkloadSlurmJob, ID: name, Name: name}))
		records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		require.NoError(t, err)
		require.Len(t, records, 3)
		for _, cell := range records[1] {
			require.NotRegexp(t, `(^|;)[\s"]*[=+@-]`, cell)
		}
	})
}
