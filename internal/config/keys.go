package config

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"manetd/internal/proto"
)

// KeyCredential is the systemd credential that holds the keys if no file is named.
const KeyCredential = "mesh.key"

// NewKey returns a random key as a line of a key file, without the line's end.
func NewKey() string {
	var key proto.Key
	rand.Read(key[:])
	return base64.StdEncoding.EncodeToString(key[:])
}

// Keys reads the mesh keys. The first is the one to seal with.
func (c *Config) Keys() ([]proto.Key, error) {
	file, err := c.keyPath()
	if err != nil {
		return nil, err
	}
	return ReadKeys(file)
}

// KeysExposed reports whether the key file's mode lets every user read it.
func (c *Config) KeysExposed() bool {
	info, err := os.Stat(c.KeyFile)
	return err == nil && info.Mode().Perm()&0o004 != 0
}

func (c *Config) keyPath() (string, error) {
	if c.KeyFile != "" {
		return c.KeyFile, nil
	}
	if dir := os.Getenv("CREDENTIALS_DIRECTORY"); dir != "" {
		// systemd does not renew a credential on reload, so the unit leaves the
		// new keys in the runtime directory, which lasts only as long as this run.
		if run := os.Getenv("RUNTIME_DIRECTORY"); run != "" {
			if _, err := os.Stat(filepath.Join(run, KeyCredential)); err == nil {
				dir = run
			}
		}
		return filepath.Join(dir, KeyCredential), nil
	}
	return "", errors.New("no mesh key: make one with 'manetd keygen > mesh.key', copy it to every node, and give --key-file mesh.key")
}

// ReadKeys reads a file of base64 keys, one a line. No error quotes the file,
// since a line that is nearly a key is nearly the secret.
func ReadKeys(file string) ([]proto.Key, error) {
	const remedy = "copy the key file of another node, or start a new mesh with 'manetd keygen'"
	text, err := readText(file)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("key file %s does not exist: %s", file, remedy)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the key file: %w", err)
	}
	var keys []proto.Key
	for i, line := range strings.Split(string(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(line, "="))
		if err != nil || len(raw) != len(proto.Key{}) {
			return nil, fmt.Errorf("%s:%d: not a key, which is 44 characters of base64 on a line of its own: start a comment with #, or %s", file, i+1, remedy)
		}
		key := proto.Key(raw)
		if key == (proto.Key{}) {
			return nil, fmt.Errorf("%s:%d: a key of zeros is no secret: %s", file, i+1, remedy)
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		if len(keys) > proto.MaxKeys {
			return nil, fmt.Errorf("%s:%d: over the limit of %d keys: remove those that no node uses any more", file, i+1, proto.MaxKeys)
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no key: %s", file, remedy)
	}
	return keys, nil
}
