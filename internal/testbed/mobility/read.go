package mobility

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load reads a movement or topology file, whose format it tells from the content.
func Load(path string) (*Plan, error) {
	data, err := ReadFile(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// ReadFile reads a file of at most limit bytes, a whole number of MiB.
func ReadFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := readAtMost(file, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func readAtMost(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("it is over the limit of %d MiB: shorten it", limit>>20)
	}
	return data, err
}

// Text returns a file as UTF-8 without a byte order mark.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Parse is Load for a file's content. The name is for messages.
func Parse(name string, data []byte) (*Plan, error) {
	plan, err := parse(data)
	if err == nil {
		err = plan.checkSize()
	}
	if at, ok := errors.AsType[*lineError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", name, at.line, at.error)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return plan, nil
}

// What tells the formats apart. A daemon never compiles these.
var (
	dotMark        = lazyPattern(`(?im)(^|\r)\s*(strict\s+)?(di)?graph\b[^{\r\n]*\s*\{`)
	setdestMark    = lazyPattern(`(?im)(^|\r)[^#\r\n]*\$node_\(`)
	bonnMotionMark = lazyPattern(`(?m)(^|\r)[ \t]*[-+.0-9][^ \t]*[ \t]+[-+.0-9]`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func parse(data []byte) (plan *Plan, err error) {
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		if data, err = gunzip(data); err != nil {
			return nil, fmt.Errorf("cannot unpack it as gzip: %w", err)
		}
	}
	if data, err = Text(data); err != nil {
		return nil, err
	}
	switch start := bytes.TrimSpace(data); {
	case len(start) == 0:
		return nil, errors.New("it is empty: give a file with at least one node")
	case start[0] == '{' || bytes.Contains(start, []byte(`"links":`)):
		return parseTopology(data)
	case dotMark().Match(start[:min(len(start), 64<<10)]):
		return parseDOT(data)
	case bytes.IndexByte(data, '$') >= 0 && setdestMark().Match(data):
		return parseSetdest(string(data))
	case bonnMotionMark().Match(data):
		return parseBonnMotion(string(data))
	}
	return nil, errors.New("the format is not known: give an ns-2 setdest script, a BonnMotion .movements file, or a NetJSON, DOT or meshnet-lab graph")
}

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return readAtMost(r, MaxFileSize)
}

type lineError struct {
	error
	line int
}

// eachLine calls read for each line, however it ends, and adds the line's number to an error.
func eachLine(text string, read func(line string) error) error {
	for number := 1; text != ""; number++ {
		end := 0
		for end < len(text) && text[end] != '\n' && text[end] != '\r' {
			end++
		}
		if err := read(text[:end]); err != nil {
			return &lineError{err, number}
		}
		if end+1 < len(text) && text[end:end+2] == "\r\n" {
			end++
		}
		text = text[min(end+1, len(text)):]
	}
	return nil
}

// numbers reads the numbers of a line, and keeps the first error.
type numbers struct{ err error }

func (n *numbers) read(what, word string, lo, hi float64) float64 {
	v, err := strconv.ParseFloat(word, 64)
	switch {
	case n.err != nil:
	case err != nil || math.IsNaN(v):
		n.err = fmt.Errorf("%s %.40q is not a number: write it like 12.5", what, word)
	case v < lo || v > hi:
		n.err = fmt.Errorf("%s %.40s is out of range: use %g to %g", what, word, lo, hi)
	default:
		return v
	}
	return 0
}

func (n *numbers) time(word string) float64 { return n.read("time", word, 0, MaxTime.Seconds()) }

func (n *numbers) coordinate(word string) float64 {
	return n.read("coordinate", word, -MaxCoordinate, MaxCoordinate)
}
