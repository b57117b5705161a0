package command

import (
	"math"

	"github.com/millrace-mq/millrace/internal/resp"
)

// ParseMultiPop reads "numkeys key ... end [COUNT n]", as LMPOP and ZMPOP take it.
func ParseMultiPop[End any](args [][]byte, parseEnd func([]byte) (End, error)) (keys [][]byte, end End, count int64, err error) {
	n, err := IntIn(args[0], 1, math.MaxInt64, resp.Error("ERR numkeys should be greater than 0"))
	if err != nil {
		return nil, end, 0, err
	}
	if n >= int64(len(args)-1) {
		return nil, end, 0, ErrSyntax
	}
	if end, err = parseEnd(args[1+n]); err != nil {
		return nil, end, 0, err
	}
	count, options := int64(1), args[2+n:]
	if len(options) >= 2 && Is(options[0], "count") {
		count, err = IntIn(options[1], 1, math.MaxInt64, resp.Error("ERR count should be greater than 0"))
		options = options[2:]
	}
	if err == nil && len(options) > 0 {
		err = ErrSyntax
	}
	return args[1 : 1+n], end, count, err
}
