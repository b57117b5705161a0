package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func text(p *string) Value {
	return Value{
		Get: func() string { return *p },
		Set: func(s string) error { *p = s; return nil },
	}
}

// words is a list, of any words unless choices are given.
func words(p *[]string, choices ...string) Value {
	return Value{
		Get: func() string { return strings.Join(*p, " ") },
		Set: func(s string) (err error) {
			*p = strings.Fields(s)
			for i := 0; i < len(*p) && choices != nil && err == nil; i++ {
				err = oneOf(&(*p)[i], choices...).Set((*p)[i])
			}
			return err
		},
	}
}

func yesNo(p *bool) Value {
	return Value{
		Get: func() string {
			if *p {
				return "yes"
			}
			return "no"
		},
		Set: func(s string) error {
			if *p = strings.EqualFold(s, "yes"); !*p && !strings.EqualFold(s, "no") {
				return errors.New("argument must be 'yes' or 'no'")
			}
			return nil
		},
	}
}

func oneOf[T ~string](p *T, choices ...string) Value {
	return Value{
		Get: func() string { return string(*p) },
		Set: func(s string) error {
			if s = strings.ToLower(s); !slices.Contains(choices, s) {
				return errors.New("argument(s) must be one of the following: " + strings.Join(choices, ", "))
			}
			*p = T(s)
			return nil
		},
	}
}

func integer[T int | int64](p *T, lowest, highest T) Value {
	return bounded(p, lowest, highest, func(s string) (int64, error) {
		n, err := strconv.ParseInt(s, 10, 64)
		if err != nil {
			return 0, errors.New("argument couldn't be parsed into an integer")
		}
		return n, nil
	})
}

// size is a number of bytes, which may carry a unit.
func size[T int | int64](p *T, lowest T) Value {
	return bounded(p, lowest, math.MaxInt, parseSize)
}

func bounded[T int | int64](p *T, lowest, highest T, parse func(string) (int64, error)) Value {
	return Value{
		Get: func() string { return strconv.FormatInt(int64(*p), 10) },
		Set: func(s string) error {
			n, err := parse(s)
			if err != nil {
				return err
			}
			if n < int64(lowest) || n > int64(highest) {
				return fmt.Errorf("argument must be between %d and %d inclusive", lowest, highest)
			}
			*p = T(n)
			return nil
		},
	}
}

func parseSize(s string) (int64, error) {
	units := map[string]int64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}
	digits := strings.TrimRightFunc(s, unicode.IsLetter)
	unit := units[strings.ToLower(s[len(digits):])]
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || unit == 0 || int64(n) > math.MaxInt64/unit {
		return 0, errors.New("argument must be a memory value")
	}
	return int64(n) * unit, nil
}
