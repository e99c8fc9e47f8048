// Package build names the running binary.
package build

import "runtime/debug"

// release is set by the linker: -X manetd/internal/build.release=1.2.3.
var release string

// Version is the release, or else what the Go toolchain made of the checkout.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
