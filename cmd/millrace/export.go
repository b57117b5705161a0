package main

import "errors"

func export([]string) error { return errors.ErrUnsupported }
