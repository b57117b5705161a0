// Package lua is a Lua 5.1 compiler and register machine for running scripts
// that are not trusted. It knows nothing of Redis.
//
// Source goes through package syntax to a tree, and through compile*.go to
// the instructions of code.go. vm.go runs the common case of each instruction
// and leaves the rest to call.go and fallback.go. The base and coroutine
// libraries are here; the others are in stdlib, cjson and cmsgpack.
//
// Invariants:
//   - A Value is two words, and only tables, functions, coroutines and
//     strings allocate.
//   - A script can neither change a frozen table nor outrun its Limits, and
//     Go's stack stays bounded. Coroutines use no goroutines.
//   - The interrupt hook is called after a bounded amount of work, inside
//     library functions too. An abort passes through pcall and coroutines.
//   - Tables of up to 256 hashed keys iterate in the reference
//     implementation's order, and # picks the same border.
//
// An error of the machine's, or one that a native function returns from Raise,
// reaches pcall by returns. Errorf and its kin panic instead, which is easier
// and slower. A State is for one goroutine.
package lua
