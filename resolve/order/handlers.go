package order

import "slices"

// chainHandlers puts the steps of a cube's onFailure hooks in one line. Within a
// function each needs the one before, and the next function only waits for them to end.
func chainHandlers(g *graph) error {
	for _, asker := range g.tree.Nodes {
		var last *vertex
		for i, list := range asker.Handlers {
			if last != nil && list.Hook != asker.Handlers[i-1].Hook {
				last = g.join([]*vertex{last})
				last.join.OrderOnly = true
			}
			for _, entry := range list.Entries {
				if entry.Meetings == nil {
					continue
				}
				watch := entry.Meetings[0].Node.Watched
				handlers := those(g.made(entry.Made), func(v *vertex) bool { return v.node.Watched == watch })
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
