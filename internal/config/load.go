package config

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// options binds a Config to the names of its settings.
type options struct {
	*pflag.FlagSet
	checks  []check
	origins map[string]string // where each given setting came from, for errors
}

type check struct {
	key string
	run func() error
}

// check adds a test of a setting, which runs once all settings are read.
func (o *options) check(key string, run func() error) { o.checks = append(o.checks, check{key, run}) }

func newOptions(c *Config) *options {
	o := &options{FlagSet: pflag.NewFlagSet("manetd", pflag.ContinueOnError), origins: map[string]string{}}
	o.SortFlags = false
	c.declare(o)
	return o
}

// Flags returns a flag for every setting, to be parsed and handed to Load.
func Flags() *pflag.FlagSet { return newOptions(new(Config)).FlagSet }

// Load reads the file, if one is named, and lays over it the flags that were
// given, which may be nil. It may be called again, to see a changed file.
func Load(file string, flags *pflag.FlagSet) (*Config, error) {
	c := new(Config)
	o := newOptions(c)
	if file != "" {
		if err := o.readFile(file); err != nil {
			return nil, err
		}
	}
	var err error
	if flags != nil {
		flags.Visit(func(given *pflag.Flag) {
			if flag := o.Lookup(given.Name); flag != nil && err == nil {
				err = o.set(flag, "--"+flag.Name, valuesOf(given))
			}
		})
	}
	if err != nil {
		return nil, err
	}
	for _, check := range o.checks {
		if err := check.run(); err != nil {
			origin, given := o.origins[check.key]
			if !given {
				origin = "--" + check.key
			}
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
	}
	return c, nil
}

func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// set replaces a setting's value. Only a list takes other than one value.
func (o *options) set(flag *pflag.Flag, origin string, values []string) error {
	o.origins[flag.Name] = origin
	var err error
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		trimmed := make([]string, len(values))
		for i, value := range values {
			trimmed[i] = strings.TrimSpace(value)
		}
		err = list.Replace(trimmed)
	} else {
		err = flag.Value.Set(values[0])
	}
	if err != nil {
		return fmt.Errorf("%s: cannot use %q: %s", origin, strings.Join(values, ","), expected(flag))
	}
	return nil
}

// expected says what values a flag takes.
func expected(flag *pflag.Flag) string {
	switch flag.Value.Type() {
	case "bool":
		return "write true or false"
	case "duration":
		return `write a duration with its unit, like "5s" or "500ms"`
	case "uint16":
		return "write a whole number up to 65535"
	}
	_, usage := pflag.UnquoteUsage(flag)
	return "it takes the " + usage
}

// Settings returns every setting by its key, as it would be written in a flag.
func (c *Config) Settings() map[string]string {
	var bound Config
	o := newOptions(&bound)
	bound = *c
	settings := map[string]string{}
	o.VisitAll(func(flag *pflag.Flag) { settings[flag.Name] = strings.Join(valuesOf(flag), ",") })
	return settings
}
