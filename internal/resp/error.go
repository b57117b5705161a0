package resp

import (
	"errors"
	"fmt"
)

// Error is an error reply, with its code: "WRONGTYPE Operation against...".
type Error string

func (e Error) Error() string { return string(e) }

// Errorf formats an [Error]. The format starts with the code.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// AsError returns the reply for err: an [Error] as it is, any other under the
// code ERR.
func AsError(err error) Error {
	if reply, ok := errors.AsType[Error](err); ok {
		return reply
	}
	return Error("ERR " + err.Error())
}
