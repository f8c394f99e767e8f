package resolve

import (
	"fmt"
	"maps"
	"os"

	"nopy/model/plan"
	"nopy/model/vars"
)

// prepareRemoval reports whether a cube can be removed. It takes away the parameters that refer to outputs, as a removal has none.
func (r *resolver) prepareRemoval(cube *plan.Cube, asked *request) bool {
	if cube.Task != nil {
		r.report(fmt.Errorf("%s cannot be uninstalled, because a task has no remove.py\nwrite a task that undoes it, or make it a cube", cube.ID))
		return false
	}
	if _, err := os.Stat(cube.ScriptPath()); err != nil {
		r.report(fmt.Errorf("%s cannot be uninstalled, because it has no %s\nwrite one in %s; `nopy show %[1]s` may say why there is none", cube.ID, cube.ScriptFile, cube.Dir))
		return false
	}
	asked.Params = maps.Clone(asked.Params)
	maps.DeleteFunc(asked.Params, func(_ string, value vars.Value) bool { return value.HoldsReference() })
	return true
}
