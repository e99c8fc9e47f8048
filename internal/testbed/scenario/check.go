package scenario

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"manetd/internal/testbed/mobility"
)

// walk visits every value that is present, with its field's tag, inner ones first.
func walk(v reflect.Value, tag reflect.StructTag, visit func(reflect.Value, reflect.StructTag) error) error {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return walk(v.Elem(), tag, visit)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if key := field.Tag.Get("toml"); key != "" {
				if err := walk(value, field.Tag, visit); err != nil {
					return inKey(key, err)
				}
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			if err := walk(v.Index(i), tag, visit); err != nil {
				return inKey(strconv.Itoa(i+1), err)
			}
		}
	default:
	}
	return visit(v, tag)
}

// checkLimits holds a value to the min, max and oneof of its tag.
func checkLimits(v reflect.Value, tag reflect.StructTag) error {
	lo, hi := cmp.Or(tag.Get("min"), "0"), tag.Get("max")
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		return within(time.Duration(v.Int()), lo, cmp.Or(hi, fmt.Sprintf("%.0fh", mobility.MaxTime.Hours())), time.ParseDuration)
	case v.CanFloat() || v.CanInt():
		number := v.Convert(reflect.TypeFor[float64]()).Float()
		return within(number, lo, cmp.Or(hi, "1e9"), func(s string) (float64, error) { return strconv.ParseFloat(s, 64) })
	case v.Kind() == reflect.String && tag.Get("oneof") != "" && v.String() != "":
		if choices := strings.Fields(tag.Get("oneof")); !slices.Contains(choices, v.String()) {
			return fmt.Errorf("%.60q is not known: %s", v.String(), suggest(v.String(), choices))
		}
	}
	return nil
}

func within[T cmp.Ordered](v T, lo, hi string, parse func(string) (T, error)) error {
	least, loErr := parse(lo)
	most, hiErr := parse(hi)
	if err := cmp.Or(loErr, hiErr); err != nil {
		return fmt.Errorf("the field's min or max tag is wrong: %w", err)
	}
	if v >= least && v <= most {
		return nil
	}
	return fmt.Errorf("%v is out of range: use %s to %s", v, lo, hi)
}

// checkMeaning checks what needs the nodes to be known.
func (w *World) checkMeaning(v reflect.Value, _ reflect.StructTag) error {
	switch value := v.Addr().Interface().(type) {
	case *Names:
		seen := map[string]bool{}
		for _, name := range *value {
			if _, ok := w.Index(name); !ok {
				return fmt.Errorf("there is no node %.80q: %s", name, suggest(name, w.Plan.Names))
			}
			if seen[name] {
				return fmt.Errorf("%s is listed twice: remove one", name)
			}
			seen[name] = true
		}
	case interface{ check(*World) error }:
		return value.check(w)
	}
	return nil
}
