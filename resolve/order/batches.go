package order

import "nopy/resolve/expand"

// numberBatches says which local tasks may run at the same time. Only dependencies
// may, so a batch ends wherever a hook's request or a name on the command line begins or ends.
func numberBatches(g *graph) error {
	batch := 1
	for _, lists := range g.tree.Segments {
		batch = g.batchLists(lists, batch)
	}
	return nil
}

// batchLists returns the batch that is open behind the lists.
func (g *graph) batchLists(lists []*expand.List, batch int) int {
	for _, list := range lists {
		for _, entry := range list.Entries {
			for _, meeting := range entry.Meetings {
				if list.Asker != nil && !list.IsHook() {
					batch = g.batchMeeting(meeting, batch)
				} else {
					batch = g.batchMeeting(meeting, batch+1) + 1
				}
			}
		}
	}
	return batch
}

func (g *graph) batchMeeting(meeting *expand.Meeting, batch int) int {
	for _, moved := range meeting.Moved {
		g.setBatch(moved, batch)
	}
	if !meeting.IsNew() {
		return batch
	}
	node := meeting.Node
	batch = g.batchLists(node.Ahead, batch)
	g.setBatch(node, batch)
	return g.batchLists(node.Handlers, g.batchLists(node.Behind, batch))
}

func (g *graph) setBatch(node *expand.Node, batch int) {
	if node.Cube.IsLocalTask() {
		g.of(node).step.Batch = batch
	}
}
