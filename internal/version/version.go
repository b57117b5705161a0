// Package version says which millrace this is, and which Redis it answers as.
package version

import "runtime/debug"

// Redis is the version of Redis whose replies millrace gives. Clients compare it.
const Redis = "8.8.0"

// Own returns millrace's version, as the Go toolchain recorded it.
func Own() string {
	const module = "github.com/millrace-mq/millrace"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
