package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	fleetRulesDir = "../../deploy/prometheus/"
	fleetRunbook  = "../../docs/runbook.md"
)

type fleetRule struct {
	Record, Alert, Expr string
	Labels, Annotations map[string]string
}

func fleetRules(t *testing.T, file string) (rules []fleetRule) {
	t.Helper()
	var parsed struct{ Groups []struct{ Rules []fleetRule } }
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, fleetRulesDir+file)), &parsed))
	for _, group := range parsed.Groups {
		rules = append(rules, group.Rules...)
	}
	require.NotEmpty(t, rules)
	return rules
}

func fleetConditions() (names []string) {
	for name := range device.NumConditions {
		names = append(names, name.String())
	}
	return names
}

func TestRunbookHasASectionForEachAlertAndNoOther(t *testing.T) {
	var alerts, sections []string
	for _, rule := range fleetRules(t, "alerts.yml") {
		alerts = append(alerts, rule.Alert)
		assert.Regexp(t, `^https://.*/docs/runbook\.md#`+strings.ToLower(rule.Alert)+"$", rule.Annotations["runbook_url"])
	}
	for section := range strings.SplitSeq(readFile(t, fleetRunbook), "\n### ") {
		if title, text, _ := strings.Cut(section, "\n"); strings.HasPrefix(title, "Gpu") {
			sections = append(sections, title)
			assert.Regexp(t, `(?s)\*\*Confirm:\*\* \S.*\*\*Do:\*\* \S.*\*\*Clears:\*\* \S`, text, title)
		}
	}
	assert.ElementsMatch(t, alerts, sections)
}

func TestRunbookHasARowForEachConditionAndAction(t *testing.T) {
	rowsOf := func(cells string) (names []string) {
		row := regexp.MustCompile("(?m)^\\| `(\\w+)` \\|( [^|]+ \\|){" + cells + "}$")
		for _, match := range row.FindAllStringSubmatch(strings.ReplaceAll(readFile(t, fleetRunbook), `\|`, ""), -1) {
			names = append(names, match[1])
		}
		return names
	}
	var actions []string
	for action := device.ActionWatch; action <= device.ActionReplace; action++ {
		actions = append(actions, action.String())
	}
	assert.ElementsMatch(t, fleetConditions(), rowsOf("3"))
	assert.Equal(t, actions, rowsOf("1"))
}

// A rule that selects a misspelt condition would never fire, and its tests would be misspelt alike.
func TestAlertsSelectOnlyConditionsThatExist(t *testing.T) {
	rules := readFile(t, fleetRulesDir+"alerts.yml") + readFile(t, fleetRulesDir+"recording.yml")
	selectors := regexp.MustCompile(`nvidia_gpu_condition[=!~]+"([^"]+)"`).FindAllStringSubmatch(rules, -1)
	require.NotEmpty(t, selectors)
	for _, selector := range selectors {
		assert.Subset(t, fleetConditions(), strings.Split(selector[1], "|"))
	}
}
