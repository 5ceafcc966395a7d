package usage

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	iso "golang.org/x/text/currency"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Prices says what things cost. Readers need not look at it.
type Prices struct {
	gpuHour []modelPrice
	kWh     device.Opt[float64]
	// currency is the sign or code that came with a price, if any did.
	currency string
}

// modelPrice is for the models whose name has all its words. With none it is for every model.
type modelPrice struct {
	words []string
	price float64
}

// AddGPUHour takes a price such as 2.50, or one for a model such as H100=$3.20.
func (p *Prices) AddGPUHour(text string) error {
	model, amount, hasModel := strings.Cut(text, "=")
	if !hasModel {
		model, amount = "", text
	}
	price, err := p.parse(amount, "h", "hr", "hour", "gpu-hour")
	if err != nil {
		return fmt.Errorf("%w. Give the flag once for each model, as in H100=3.20", err)
	}
	words := wordsOf(model)
	if hasModel && len(words) == 0 {
		return errors.New("names no model, as H100=3.20 does")
	}
	if slices.ContainsFunc(p.gpuHour, func(other modelPrice) bool { return slices.Equal(other.words, words) }) {
		return errors.New("is a second price for the same GPUs")
	}
	p.gpuHour = append(p.gpuHour, modelPrice{words, price})
	return nil
}

// SetKWh takes the price of a kilowatt-hour.
func (p *Prices) SetKWh(text string) error {
	price, err := p.parse(text, "kwh")
	p.kWh = device.Opt[float64]{Value: price, OK: err == nil}
	return err
}

var (
	// currency leaves out the signs and words for cents, since a price in those would be taken a hundred times too high.
	currency     = `([A-Z]{0,2}[$€£¥₹₩₽₺₪]|[A-Z]{3}|(?i:usd|eur|gbp|chf|kr))?`
	priceForm    = regexp.MustCompile(`^` + currency + ` ?(\d{1,9}(?:[.,]\d+)?|[.,]\d+) ?` + currency + `(?: ?/ ?(\S+))?$`)
	mayBeWhole   = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
	currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)
	signs        = map[string]string{"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}
)

// parse reads an amount with a decimal point or comma, which may be followed by a slash and one of the units.
func (p *Prices) parse(text string, units ...string) (float64, error) {
	parts := priceForm.FindStringSubmatch(strings.Join(strings.Fields(text), " "))
	if parts == nil || parts[1] != "" && parts[3] != "" || parts[4] != "" && !slices.Contains(units, strings.ToLower(parts[4])) {
		return 0, errors.New("must be a price such as 2.50, 2,50 or '$2.50'")
	}
	number, sign := parts[2], strings.ToUpper(parts[1]+parts[3])
	if _, err := iso.ParseISO(sign); err != nil && currencyCode.MatchString(sign) {
		return 0, fmt.Errorf("is in %s, which is no currency: write 30 cents as 0.30", sign)
	}
	decimal := strings.Replace(number, ",", ".", 1)
	if mayBeWhole.MatchString(number) {
		return 0, fmt.Errorf("can be read in two ways: write %s or %s", strings.Replace(number, ",", "", 1), decimal)
	}
	// A shell takes the $2 of $2.50 for a variable, and leaves the rest.
	if decimal[0] == '.' && sign == "" {
		return 0, fmt.Errorf("may be what the shell has left of a price in dollars: write 0%s, or quote it as in '$2%[1]s'", decimal)
	}
	if sign = cmp.Or(signs[sign], sign); sign != "" && p.currency != "" && sign != p.currency {
		return 0, fmt.Errorf("is in %s, and another price in %s", sign, p.currency)
	}
	p.currency = cmp.Or(p.currency, sign)
	return strconv.ParseFloat(decimal, 64)
}

// wordsOf splits a model's name, so that A10 is not found in A100.
func wordsOf(model string) []string {
	words := strings.FieldsFunc(strings.ToLower(model), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slices.Sort(words)
	return words
}

func (m *modelPrice) fits(model string) bool {
	has := wordsOf(model)
	return !slices.ContainsFunc(m.words, func(word string) bool { return !slices.Contains(has, word) })
}

func (p *Prices) given() bool { return len(p.gpuHour) > 0 || p.kWh.OK }

// ofGPUHour returns the price that has most words of a model's name. It is 0 if only energy has a price.
func (p *Prices) ofGPUHour(model string) (float64, error) {
	var best []modelPrice
	for _, m := range p.gpuHour {
		if m.fits(model) {
			best = append(best, m)
		}
	}
	slices.SortFunc(best, func(a, b modelPrice) int { return len(b.words) - len(a.words) })
	switch {
	case len(p.gpuHour) == 0:
		return 0, nil
	case len(best) == 0:
		return 0, errors.New("no price")
	case len(best) > 1 && len(best[0].words) == len(best[1].words):
		return 0, errors.New("two prices")
	}
	return best[0].price, nil
}
