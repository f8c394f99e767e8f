package expand

import (
	"nopy/dag"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/hooks"
	"nopy/resolve/values"
)

// Tree is all that the roots ask for, directly or not. A step that several requests share is made below the first.
type Tree struct {
	// Hosts lists those of the run, and then the others that `on` reaches.
	Hosts []*Host
	// Segments holds the lists of each part of the command line.
	Segments [][]*List
	// Nodes and Bindings are in the order in which they were made.
	Nodes    []*Node
	Bindings []*Binding
	// UsesRunHosts tells that some step is on a host because --host names that.
	UsesRunHosts bool
}

// Host is one host's share of the tree.
type Host struct {
	values.HostSources
	Nodes []*Node
	// Records is nil outside a replay.
	Records Records

	*expansionState
}

// expansionState is needed only while a host's requests are expanded. The finished tree drops it.
type expansionState struct {
	graph *dag.Graph[*Node]
	// mayCycle is true once a step waits for one that was not placed yet. Until then no placed step can close a cycle.
	mayCycle bool
	cubes    map[*plan.Cube]*cubeSteps
	// uses are in the order in which they were made, and latestUses holds the last for each fingerprint.
	uses       []*use
	latestUses map[string]*use
	names      plan.Names
	// results holds what hooks have asked for, which is the same for equal values.
	results map[resultKey]*hooks.Result
	budget  budget
}

// Extent is what happened while something was expanded: the nodes that were Made, as bounds within Tree.Nodes, and the positions that were given.
type Extent struct{ Made, Placed Span }

// Span is a count before and after.
type Span struct{ From, To int }

// List is requests that keep their order: a step's dependencies, one request of a hook, or a name on the command line.
type List struct {
	// Requester is nil on the command line, and Target is then the name, if it was a target's.
	Requester *Node
	Kind      plan.Kind
	Target    string
	Segment   int
	Entries   []*Entry
	// Staged tells that some entry has `on`, which makes each a stage.
	Staged bool
	// Follows lists, for a hook's stages, what the requester has asked for since its last ones.
	Follows []*Node
	// Hook counts the functions of the requester's list.
	Hook int
}

// IsHook reports whether a hook made the list.
func (l *List) IsHook() bool { return l.Requester != nil && l.Kind != plan.Dependency }

// Shared returns the first entries, as far as they are shared.
func (l *List) Shared() []*Entry {
	count := 0
	for count < len(l.Entries) && l.Entries[count].IsShared {
		count++
	}
	return l.Entries[:count]
}

// Entry is one request of a list, with its binding on each of its hosts.
type Entry struct {
	vars.Options
	List     *List
	Hosts    []*Host
	Bindings []*Binding
	Extent
	// TakesTurns tells that each host has a turn of its own. A dependency IsShared if it ends before any turn begins.
	TakesTurns, IsShared bool
	// LeadsToBuiltinTask tells that one is among the steps that were made for it.
	LeadsToBuiltinTask bool
	// Stage counts the stages of the command line from 1. It is 0 for any other entry.
	Stage int
}

// Binding ties a request to the step that serves it.
type Binding struct {
	Request Request
	Entry   *Entry
	Node    *Node
	Extent
	// Moved lists the planned steps that moved behind the requester for it.
	Moved []*Node
	// OwnTurn marks a cube whose hooks reach other hosts, which takes turns although no `on` asked for that.
	OwnTurn bool
	// IsNamed marks a step that the user asked for, or that a session is to record as if they had.
	IsNamed bool
}

// IsNew reports whether the request made its step.
func (b *Binding) IsNew() bool { return b.Node.Origin == b }

// Node is a step while it is being planned.
type Node struct {
	Cube   *plan.Cube
	Host   *Host
	Values *values.Settled
	// Name is the step's id less its host, and Aliases are those of the other requests that it serves.
	Name    string
	Aliases []string
	// Record is the recorded step that it replays, and Params are those that count for its name.
	Record *values.Record
	Params vars.Values
	// Origin made the step. Ahead, Behind and Handlers hold what it asks for before it, after it and for a failure.
	Origin                  *Binding
	Ahead, Behind, Handlers []*List
	// Bindings are those of all its lists.
	Bindings []*Binding
	// Index is its place in Tree.Nodes. Position orders the steps, and is 0 until all that runs before the step is planned.
	Index, Position int

	Outputs []plan.Output
	Confirm bool
	// Awaits are the outputs that its values are made from, and Rechecks its hooks that rest on late values.
	Awaits   []Await
	Rechecks []*Recheck
	// Read are the variables that its hooks read. HookSecrets are the secrets among them that no schema names.
	Read, HookSecrets []plan.Variable
	// Partial tells that its hooks read a value which is missing.
	Partial bool
	// Visits marks a step that a hook asked for with `on`, and SendsVisits a step whose hooks did so for another host.
	Visits, SendsVisits bool
	// Watched holds, for a step of onFailure hooks, the steps whose failure starts it. It merges only with those that have the same.
	Watched *Group

	use *use
	// afterDepth counts the after hooks that were under way when the step began.
	afterDepth int
	// rank counts the times that a step of its cube was placed on its host, up to its own latest.
	rank int
	// A pinned step cannot move, because another host, a stage or an output depends on its place. A shared one ends before any turn begins.
	moved, pinned, shared bool
	// inTarget is true once the step serves an entry of a target.
	inTarget bool
}

// Requester returns the step whose request made this one, or nil.
func (n *Node) Requester() *Node { return n.Origin.Entry.List.Requester }

func (n *Node) isPlaced() bool { return n.Position > 0 }

// Group is some steps, in one list for all that refer to them.
type Group struct{ Nodes []*Node }

// Await is a reference with the steps whose output it stands for.
type Await struct {
	vars.Reference
	Sources *Group
}

// Recheck is a step's hooks of one kind, which have read late values.
type Recheck struct {
	Kind     plan.Kind
	Awaits   []Await
	OpenKeys []string
	// Unpassed lists the Awaits that no step is given, and Ambient those that the hooks' file made only while loading.
	Unpassed, Ambient []vars.Value
}
