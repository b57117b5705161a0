// Package test checks millrace from the outside, as its clients see it.
// Package servertest says how to add to these tests.
package test
