package config

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func load(t *testing.T, text string, args ...string) *Config {
	t.Helper()
	flags := Flags()
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	c, err := Load(writeFile(t, text), flags)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFlagsReplaceTheFile(t *testing.T) {
	c := load(t, "name = 'a'\nport = 7000\ninterface = ['x', 'y']\nlog-level = 'warn'", "--interface", "z", "--log-level=debug")
	if s := c.Settings(); s["name"] != "a" || s["port"] != "7000" || s["interface"] != "z" || s["log-level"] != "DEBUG" {
		t.Errorf("got %v", s)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := load(t, "state-dir = '/s'\nvoters = ['a', 'b']\nport = 7000\nlog-format = 'json'\n").Settings()
	for _, text := range []string{
		"\ufeffstate-dir = '/s'\r\n\r\nvoters = ['a',\r\n 'b',]\r\nport = 7000\r\nlog-format = 'json'",
		"# Title\n  State_Dir='/s' # note\nVOTERS = 'a, b'\nport = '7000'\nlog-format = 'JSON'\nbackbone = 'MCDS'\n",
	} {
		if got := load(t, text).Settings(); !maps.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", text, got, want)
		}
	}
}

func TestRelativePathsStartAtTheFile(t *testing.T) {
	file := writeFile(t, "key-file = 'mesh.key'")
	if c, err := Load(file, nil); err != nil || c.KeyFile != filepath.Join(filepath.Dir(file), "mesh.key") {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestMistakesNameLineKeyAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"interfaces = ['x']":               `f:2: unknown key "interfaces": did you mean interface`,
		"name = n1":                        `f:2: .*in "name = n1": write each setting once`,
		"name = 7":                         `f:2: name: takes text.*double quotes`,
		"name = ['a']":                     `f:2: name: takes one value`,
		"name = 'a b'":                     `f:2: name: node name "a b" is not valid`,
		"name = 'a'\nname = 'b'":           `f:3: .*name`,
		"name = 'a'\nNAME = 'b'":           `f:3: name: already set at .*f:2`,
		"[mesh]\nname = 'a'":               `f:2: "mesh" starts a table`,
		"mesh.name = 'a'":                  `f:2: "mesh" starts a table`,
		"port = 70000":                     `f:2: port: cannot use "70000": write a whole number up to 65535`,
		"port =\u00a01":                    `f:2: .*no-break space`,
		"voters = 'a,b,c,d,e,f,g,h,i,j'":   `f:2: voters: .*limit of 9`,
		"port = 0":                         `f:2: port: 0 is not a port`,
		"ipv4 = 'yes'":                     `f:2: ipv4: .*true or false`,
		"voters = ['a', 'a']":              `f:2: voters: a is listed twice`,
		"interface = 'wl['":                `f:2: interface: .*glob`,
		"log-level = 'loud'":               `f:2: log-level: .*debug, info, warn or error`,
		"metrics-listen = '9268'":          `f:2: metrics-listen: .*:9268`,
		"multicast-group = 'ff05::1'":      `f:2: multicast-group: .*link scope`,
		"multicast-group='239.1.1.1'":      `f:2: multicast-group: .*set ipv4`,
		"n\x00a\x00":                       `UTF-16`,
		strings.Repeat("#\n", 40_000):      `limit of 65536 bytes`,
		"a=" + strings.Repeat("[", 60_000): `f:2: `,
	} {
		_, err := Load(writeFile(t, "# first line\n"+text), nil)
		if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestReferenceFileShowsEveryDefault(t *testing.T) {
	reference, err := os.ReadFile("../../configs/manetd.toml")
	if err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	defaults := load(t, "").Settings()
	uncommented := regexp.MustCompile(`(?m)^#([a-z])`).ReplaceAllString(string(reference), "$1")
	for _, text := range []string{string(reference), uncommented} {
		if got := load(t, text).Settings(); !maps.Equal(got, defaults) {
			t.Errorf("the reference gives %v, but the defaults are %v", got, defaults)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(defaults)) {
		if !strings.Contains(uncommented, "\n"+key+" = ") {
			t.Errorf("configs/manetd.toml lacks %s", key)
		}
		if !strings.Contains(string(manual), "`"+key+"`") {
			t.Errorf("docs/configuration.md lacks %s", key)
		}
	}
}
