package order

import "slices"

// chainHandlers puts the steps of a cube's onFailure hooks in one line. Within a
// function each needs the one before, and the next function only waits for them to end.
func chainHandlers(g *graph) error {
	for _, requester := range g.tree.Nodes {
		var last *vertex
		for i, list := range requester.Handlers {
			if last != nil && list.Hook != requester.Handlers[i-1].Hook {
				last = g.join([]*vertex{last})
				last.join.OrderOnly = true
			}
			for _, entry := range list.Entries {
				if entry.Bindings == nil {
					continue
				}
				watch := entry.Bindings[0].Node.Watched
				handlers := filter(g.made(entry.Made), func(v *vertex) bool { return v.node.Watched == watch })
				slices.SortFunc(handlers, byPosition)
				for _, handler := range handlers {
					handler.waitFor(last)
					last = handler
				}
			}
		}
	}
	return nil
}
