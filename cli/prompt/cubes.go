package prompt

import "context"

// Choice is a cube on offer.
type Choice struct{ ID, Name, Source string }

// Cubes returns the ids of the chosen cubes, in the order of ticking. There may be none.
func (t *Terminal) Cubes(ctx context.Context, choices []Choice) ([]string, error) {
	rows := make([]row, len(choices))
	for i, choice := range choices {
		rows[i] = row{choice.ID, choice.Name, choice.Source}
	}
	picker := newPicker("Which cubes?", rows, nil)
	if err := t.ask(ctx, "", picker); err != nil {
		return nil, err
	}
	ids := picker.ids(picker.chosen())
	t.recap("Cubes", ids)
	return ids, nil
}
