package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/spf13/pflag"
)

const maxFileSize = 64 << 10

// readText reads a small UTF-8 file without its byte order mark, and with plain line ends.
func readText(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxFileSize:
		return nil, fmt.Errorf("%s is over the limit of %d bytes: check that it is the right file", file, maxFileSize)
	case bytes.IndexByte(text, 0) >= 0:
		return nil, fmt.Errorf("%s is binary or UTF-16: save it as UTF-8 text", file)
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), nil
}

// readFile applies the settings in a TOML file.
func (o *options) readFile(file string) error {
	text, err := readText(file)
	if err != nil {
		return fmt.Errorf("reading the configuration: %w", err)
	}
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		return syntaxError(file, text, err)
	}
	// The decoder gives the values, and the parser their lines.
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		expression := parser.Expression()
		keys := expression.Key()
		keys.Next()
		key := string(keys.Node().Data)
		place := fmt.Sprintf("%s:%d", file, parser.Shape(keys.Node().Raw).Start.Line)
		if expression.Kind != unstable.KeyValue || !keys.IsLast() {
			return fmt.Errorf("%s: %q starts a table, and this file has none: write every setting at the top, as key = value", place, key)
		}
		if err := o.apply(place, key, values[key], filepath.Dir(file)); err != nil {
			return err
		}
	}
	return parser.Error()
}

func syntaxError(file string, text []byte, err error) error {
	decode, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %w", file, err)
	}
	line, _ := decode.Position()
	lines := strings.Split(string(text), "\n")
	written := lines[min(line, len(lines))-1]
	if strings.Contains(written, "\u00a0") {
		return fmt.Errorf("%s:%d: the line has a no-break space, as text copied from a page may: type a plain space there", file, line)
	}
	return fmt.Errorf(`%s:%d: %s, in %.80q: write each setting once, as key = "value", and start comments with #`,
		file, line, strings.TrimPrefix(err.Error(), "toml: "), strings.TrimSpace(written))
}

// apply sets one key of a file in the directory dir.
func (o *options) apply(place, key string, value any, dir string) error {
	name := strings.ToLower(strings.ReplaceAll(key, "_", "-"))
	flag := o.Lookup(name)
	if flag == nil {
		return fmt.Errorf("%s: unknown key %q: %s", place, key, o.suggest(name))
	}
	origin := place + ": " + name
	if earlier, twice := o.origins[name]; twice {
		return fmt.Errorf("%s: already set at %s: keep one of the two", origin, strings.TrimSuffix(earlier, ": "+name))
	}
	_, isList := flag.Value.(pflag.SliceValue)
	items, gotList := value.([]any)
	if gotList && !isList {
		return fmt.Errorf("%s: takes one value, not a list: remove the brackets", origin)
	}
	if !gotList {
		items = []any{value}
	}
	var texts []string
	for _, item := range items {
		text, isText := item.(string)
		switch {
		case !isText && strings.HasPrefix(flag.Value.Type(), "string"):
			return fmt.Errorf("%s: takes text, and %v is not: put the value in double quotes", origin, item)
		case !isText:
			texts = append(texts, fmt.Sprint(item))
		case isList && !gotList:
			texts = strings.Split(text, ",") // as on the command line
		case isPath(flag) && text != "" && !filepath.IsAbs(text):
			texts = append(texts, filepath.Join(dir, text))
		default:
			texts = append(texts, text)
		}
	}
	return o.set(flag, origin, texts)
}

// isPath goes by the word in back quotes in the flag's help.
func isPath(flag *pflag.Flag) bool {
	word, _ := pflag.UnquoteUsage(flag)
	return word == "file" || word == "directory" || word == "path"
}

// suggest names the keys that resemble an unknown one, or else all of them.
func (o *options) suggest(name string) string {
	var all, near []string
	o.VisitAll(func(flag *pflag.Flag) {
		all = append(all, flag.Name)
		if len(name) >= 3 && (strings.HasPrefix(flag.Name, name[:3]) || strings.Contains(flag.Name, name)) {
			near = append(near, flag.Name)
		}
	})
	if len(near) > 0 {
		return "did you mean " + strings.Join(near, " or ") + "?"
	}
	return "the keys are " + strings.Join(all, ", ")
}
