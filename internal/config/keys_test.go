package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	a, b := NewKey(), NewKey()
	want, err := ReadKeys(writeFile(t, a+"\n"+b+"\n"))
	if err != nil || len(want) != 2 || want[0] == want[1] {
		t.Fatalf("got %d keys, %v", len(want), err)
	}
	for _, text := range []string{
		"\ufeff" + a + "\r\n\r\n" + b,
		"# fleet\r" + a + "\r" + b,
		"# fleet\n  " + a + " # new\n" + strings.TrimRight(b, "=") + "\n" + a + "\n",
	} {
		if got, err := ReadKeys(writeFile(t, text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q is read otherwise: %v", text, err)
		}
	}
}

func TestBadKeyFilesAreNamedButNotQuoted(t *testing.T) {
	key := NewKey()
	for text, want := range map[string]string{
		"# nothing\n":                 "holds no key",
		"\n" + key[:40]:               "f:2: not a key",
		key + key:                     "f:1: not a key",
		strings.Repeat("A", 43) + "=": "f:1: a key of zeros",
		strings.Join([]string{key, NewKey(), NewKey(), NewKey(), NewKey()}, "\n"): "f:5: over the limit of 4 keys",
	} {
		_, err := ReadKeys(writeFile(t, text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key[:8]) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCredentialYieldsToReloadedKeys(t *testing.T) {
	credentials, runtime := t.TempDir(), t.TempDir()
	t.Setenv("CREDENTIALS_DIRECTORY", credentials)
	t.Setenv("RUNTIME_DIRECTORY", runtime)
	for _, dir := range []string{credentials, runtime} {
		file := filepath.Join(dir, KeyCredential)
		if err := os.WriteFile(file, []byte(NewKey()), 0o600); err != nil {
			t.Fatal(err)
		}
		want, _ := ReadKeys(file)
		if got, err := new(Config).Keys(); err != nil || !slices.Equal(got, want) {
			t.Errorf("the key in %s is not the one in use: %v", dir, err)
		}
	}
}
