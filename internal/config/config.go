// Package config declares each setting once, for flags, config files, CONFIG
// and the docs.
package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pbnjay/memory"
)

// Config holds every setting. One that a server is using is never changed:
// CONFIG SET changes a Clone and swaps it in, so any goroutine may read it.
type Config struct {
	Network
	HTTP
	Access
	Limits
	Behaviour
	Storage
	Saving
	Cluster

	// File is the config file that was loaded, if any.
	File string
	// given holds the names that a flag, file or CONFIG SET has set.
	given map[string]bool
	// inert holds the values of the settings that have no effect here.
	inert map[string]string
}

// Setting is one named field of a [Config].
type Setting struct {
	Name    string
	Alias   string
	Default string
	// Doc is empty for settings that are accepted and have no effect.
	Doc string
	// Fixed settings cannot be changed while the server runs.
	Fixed bool
	// Secret values never reach logs, MONITOR or SLOWLOG.
	Secret bool
	// Words marks a value of several words, which a file gives unquoted.
	Words bool
	// Repeats marks a value that the lines of a file add to, unless empty.
	Repeats bool
	// Limit marks a bound on what clients can make the server hold or do.
	Limit bool
	Value
}

// Names returns the name and any alias.
func (s Setting) Names() []string {
	if s.Alias == "" {
		return []string{s.Name}
	}
	return []string{s.Name, s.Alias}
}

// Value converts a field to and from text. Set's errors are worded to follow
// the setting's name.
type Value struct {
	Get func() string
	Set func(text string) error
}

// ErrUnknown is returned for a name that no setting has.
var ErrUnknown = errors.New("unknown setting")

// Default returns the default settings.
func Default() *Config {
	c := &Config{given: map[string]bool{}, inert: map[string]string{}}
	c.machineBytes = int64(memory.TotalMemory())
	for _, s := range c.Settings() {
		if err := s.Set(s.Default); err != nil {
			panic(fmt.Sprintf("config: default of %s: %v", s.Name, err))
		}
	}
	return c
}

// With returns the default settings with some changed.
func With(settings map[string]string) (*Config, error) {
	c := Default()
	for name, value := range settings {
		if err := c.Set(name, value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return c, nil
}

// Clone returns a copy that can be changed on its own.
func (c *Config) Clone() *Config {
	clone := *c
	clone.given, clone.inert = maps.Clone(c.given), maps.Clone(c.inert)
	return &clone
}

// Settings returns every setting, bound to c.
func (c *Config) Settings() []Setting {
	return slices.Concat(c.Network.settings(), c.HTTP.settings(), c.Storage.settings(), c.Saving.settings(), c.Cluster.settings(),
		c.Access.settings(), c.Behaviour.settings(), c.Limits.settings(), c.foreignSettings())
}

// Lookup finds a setting by its name or alias, in any letter case.
func (c *Config) Lookup(name string) (Setting, bool) {
	name = strings.ToLower(name)
	for _, s := range c.Settings() {
		if slices.Contains(s.Names(), name) {
			return s, true
		}
	}
	return Setting{}, false
}

// Set changes one setting.
func (c *Config) Set(name, value string) error {
	s, ok := c.Lookup(name)
	if !ok {
		return ErrUnknown
	}
	c.given[s.Name] = true
	return s.Set(value)
}

// Given reports whether the setting was set, rather than left at its default.
func (c *Config) Given(name string) bool { return c.given[name] }
