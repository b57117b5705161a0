package gen

import "github.com/millrace-mq/millrace/internal/servertest"

func streamFamily() Family {
	return Family{
		Name: "stream",
		With: []string{"str"},
		Commands: `
		`,
		Rules: Rules{
			"xinfo stream": All(
				Fields(Shape, "radix-tree-keys", "radix-tree-nodes", "seen-time"),
				Fields(Near(SkewMs), "active-time"),
				Fields(Each(deliveryTime), "pending"),
			),
			"xinfo consumers": Fields(Near(SkewMs), "idle", "inactive"),
			"xpending":        Each(At(2, Near(SkewMs))),
		},
	}
}

// deliveryTime covers a group's pending entries and a consumer's, which both
// end with the time and the count of deliveries.
func deliveryTime(args []string, r *servertest.Reply) {
	At(max(0, len(r.Elems)-2), Near(SkewMs))(args, r)
}
