package reliability

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A deploy and its printed script run the same steps, each after all that it depends on has succeeded.
func TestRandomGraphsWithRandomFailures(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := newProject(t)
			random := rand.New(rand.NewPCG(seed, 1))
			var ids []string
			needs, fails := map[string][]string{}, map[string]bool{}
			for i := range 6 {
				id := fmt.Sprint("c", i)
				needs[id] = slices.DeleteFunc(append([]string{}, ids...), func(string) bool { return random.IntN(3) > 0 })
				fails[id] = random.IntN(3) == 0
				list, _ := json.Marshal(needs[id])
				p.shellCube(id, fmt.Sprintf("echo %s >> log && ! %t", id, fails[id]))
				properties := []string{"dependencies: () => %s", "before: [({ exec }) => %s.forEach((id) => exec(id))]"}[random.IntN(2)]
				p.Cube(id, fmt.Sprintf(properties, list), p.Read("cubes/"+id+"/deploy.py"))
				ids = append(ids, id)
			}
			random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
			arguments := slices.Concat(ids, []string{"--host", "@local", "-c"})
			status := p.Try(arguments...).Status

			ran := strings.Fields(p.Read("log"))
			for _, id := range ids {
				position := slices.Index(ran, id)
				earlier := ran
				if position >= 0 {
					earlier = ran[:position]
				}
				ready := !slices.ContainsFunc(needs[id], func(need string) bool { return fails[need] || !slices.Contains(earlier, need) })
				if ready != (position >= 0) || fails[id] && status != 1 {
					t.Errorf("%s needs %v, and %v fail, yet %v ran, with exit status %d", id, needs[id], fails, ran, status)
				}
			}
			if seed == 0 { // each of the script's steps starts Python anew
				p.Write("log", "")
				p.Write("deploy.sh", p.Run(0, append(arguments, "-P")...).Stdout)
				finish(t, status, p.program("sh", "deploy.sh"))
				equal(t, "the script's steps", strings.Join(strings.Fields(p.Read("log")), " "), strings.Join(ran, " "))
			}
		})
	}
}
