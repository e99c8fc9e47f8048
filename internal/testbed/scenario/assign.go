package scenario

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// typed is a value as typed on a command line, which takes the type of its key.
type typed string

// as returns the value as TOML would have it, for a field of the given type.
func (t typed) as(field reflect.Type) any {
	var parsed map[string]any
	if toml.Unmarshal([]byte("v = "+t), &parsed) != nil || len(parsed) != 1 {
		return string(t)
	}
	wantsText := field.Kind() == reflect.String || field.Kind() == reflect.Slice
	switch v := parsed["v"].(type) {
	case string, []any, map[string]any:
		return v
	default:
		if wantsText {
			return string(t)
		}
		return v
	}
}

func setDefaults(pointer reflect.Value) {
	if section, ok := pointer.Interface().(interface{ defaults() }); ok {
		section.defaults()
	}
}

// assign stores a TOML value in a field. The library's own decoder would do,
// but for durations, defaults in lists, and messages that name the fix. It
// writes through no existing pointer or slice, which a copy may share.
func assign(field reflect.Value, value any) error {
	if field.Kind() == reflect.Pointer {
		return assignOptional(field, value)
	}
	if t, ok := value.(typed); ok {
		value = t.as(field.Type())
	}
	switch {
	case field.Kind() == reflect.Struct:
		return assignSection(field, value)
	case field.Kind() == reflect.Slice:
		return assignList(field, value)
	case field.Type() == reflect.TypeFor[time.Duration]():
		d, err := time.ParseDuration(strings.ReplaceAll(fmt.Sprint(value), " ", ""))
		if err != nil {
			return mismatch(value, `a time with its unit, like "500ms", "30s" or "2m"`)
		}
		field.SetInt(int64(d))
		return nil
	case field.Kind() == reflect.String || field.Kind() == reflect.Bool:
		if reflect.TypeOf(value).Kind() != field.Kind() {
			return mismatch(value, map[reflect.Kind]string{reflect.String: "text in quotes", reflect.Bool: "true or false, without quotes"}[field.Kind()])
		}
		field.Set(reflect.ValueOf(value).Convert(field.Type()))
		return nil
	}
	return assignNumber(field, value)
}

func assignNumber(field reflect.Value, value any) error {
	if f, ok := value.(float64); ok && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		value = int64(f)
	}
	whole, isWhole := value.(int64)
	fraction, isFraction := value.(float64)
	switch {
	case field.CanFloat() && isWhole:
		field.SetFloat(float64(whole))
	case field.CanFloat() && isFraction:
		field.SetFloat(fraction)
	case field.CanFloat():
		return mismatch(value, "a number like 0.5, without quotes or unit")
	case field.CanInt() && isWhole && !field.OverflowInt(whole):
		field.SetInt(whole)
	case field.CanUint() && isWhole && whole >= 0:
		field.SetUint(uint64(whole))
	default:
		return mismatch(value, "a whole number like 3, without quotes")
	}
	return nil
}

func assignOptional(field reflect.Value, value any) error {
	if field.Type().Elem().Kind() == reflect.Struct {
		switch value {
		case typed("off"):
			field.SetZero()
			return nil
		case typed("on"):
			value = map[string]any{}
		}
	}
	fresh := reflect.New(field.Type().Elem())
	if field.IsNil() {
		setDefaults(fresh)
	} else {
		fresh.Elem().Set(field.Elem())
	}
	field.Set(fresh)
	return assign(fresh.Elem(), value)
}

func assignSection(section reflect.Value, value any) error {
	table, ok := value.(map[string]any)
	if !ok {
		return mismatch(value, "a [section] in single brackets, with keys from "+strings.Join(keysOf(section.Type()), ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		field, known := section.Type().FieldByNameFunc(func(name string) bool {
			f, _ := section.Type().FieldByName(name)
			return key != "" && f.Tag.Get("toml") == key
		})
		if !known {
			return keyErrorf(key, "there is no such key: %s", suggest(key, keysOf(section.Type())))
		}
		target := section.FieldByIndex(field.Index)
		if err := assign(target, table[key]); err != nil {
			return inKey(key, err)
		}
		if field.Tag.Get("oneof") != "" {
			lowerCase(target)
		}
	}
	return nil
}

// lowerCase lets a choice, or a list of them, be written in any case.
func lowerCase(v reflect.Value) {
	if v.Kind() == reflect.String {
		v.SetString(strings.ToLower(v.String()))
		return
	}
	for i := range v.Len() {
		lowerCase(v.Index(i))
	}
}

func keysOf(section reflect.Type) []string {
	var keys []string
	for field := range section.Fields() {
		if key := field.Tag.Get("toml"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func assignList(list reflect.Value, value any) error {
	ofSections := list.Type().Elem().Kind() == reflect.Struct
	items, ok := value.([]any)
	if table, isTable := value.(map[string]any); isTable && ofSections {
		return assignEntries(list, table)
	}
	if text, isText := value.(string); isText && !ofSections {
		for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
			items = append(items, typed(word))
		}
	} else if !ok && ofSections {
		return mismatch(value, "[[sections]] in double brackets, or [] for none")
	} else if !ok {
		return mismatch(value, `a list, like ["a", "b"]`)
	}
	list.Set(reflect.MakeSlice(list.Type(), len(items), len(items)))
	for i, item := range items {
		setDefaults(list.Index(i).Addr())
		if err := assign(list.Index(i), item); err != nil {
			return inKey(strconv.Itoa(i+1), err)
		}
	}
	return nil
}

// assignEntries changes entries of a list by number. One past the last adds an entry.
func assignEntries(list reflect.Value, table map[string]any) error {
	list.Set(reflect.AppendSlice(reflect.Zero(list.Type()), list))
	for _, key := range slices.Sorted(maps.Keys(table)) {
		number, err := strconv.Atoi(key)
		if err != nil {
			return errors.New("this is a list: put each entry's name in double brackets, like [[fault]], or in a setting give its number, like fault.1.at")
		}
		if number < 1 || number > list.Len()+1 {
			return keyErrorf(key, "the list has %d entries: count from 1, or use %d to add one", list.Len(), list.Len()+1)
		}
		if number > list.Len() {
			list.Set(reflect.Append(list, reflect.Zero(list.Type().Elem())))
			setDefaults(list.Index(number - 1).Addr())
		}
		if err := assign(list.Index(number-1), table[key]); err != nil {
			return inKey(key, err)
		}
	}
	return nil
}

func mismatch(value any, want string) error {
	found := fmt.Sprint(value)
	switch v := value.(type) {
	case string:
		found = fmt.Sprintf("%.60q", v)
	case []any:
		found = "a list"
	case map[string]any:
		found = "a section"
	}
	return fmt.Errorf("%s does not fit here: write %s", found, want)
}

// suggest names the choice that the word was probably meant to be, or else the choices.
func suggest(word string, choices []string) string {
	const shown = 24
	word = strings.ToLower(word)
	best, least := "", 1+min(2, len(word)/3)
	for _, choice := range choices {
		if d := editDistance(word[:min(len(word), 100)], strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %s?", best)
	case len(choices) > shown:
		return fmt.Sprintf("use one of %s … %s", strings.Join(choices[:3], ", "), choices[len(choices)-1])
	}
	return "use one of " + strings.Join(choices, ", ")
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
