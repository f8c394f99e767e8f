package report

import (
	"time"

	"nopy/deploy"
	"nopy/run"
)

// resultJSON is one step in the documents of a run and of the log.
type resultJSON struct {
	Step       string            `json:"step"`
	Cube       string            `json:"cube"`
	Host       string            `json:"host"`
	Status     run.Status        `json:"status"`
	Reason     string            `json:"reason,omitempty"`
	DurationMs int64             `json:"durationMs"`
	Operations []run.Operation   `json:"operations"`
	Image      string            `json:"image,omitempty"`
	Hosts      []run.HostOutcome `json:"hosts,omitempty"`
	Place      string            `json:"place,omitempty"`
	LastLines  []string          `json:"lastLines,omitempty"`
	ExitStatus int               `json:"exitStatus,omitempty"`
}

func newResultJSON(id, cube, host string, o run.Outcome, duration time.Duration) resultJSON {
	return resultJSON{id, cube, host, o.Status, o.Reason, duration.Milliseconds(), append([]run.Operation{}, o.Operations...), o.Image, o.Hosts, o.Place, o.LastLines, o.ExitStatus}
}

type turnJSON struct {
	Host string `json:"host"`
	Cube string `json:"cube"`
}

// ResultsJSON writes the document of `install --json`.
func (p Printer) ResultsJSON(ended deploy.Report) {
	document := struct {
		Success   bool              `json:"success"`
		Error     string            `json:"error,omitempty"`
		Profile   string            `json:"profile,omitempty"`
		Check     bool              `json:"check,omitempty"`
		Drift     *bool             `json:"drift,omitempty"`
		ID        string            `json:"id,omitempty"`
		Run       string            `json:"run,omitempty"`
		Results   []resultJSON      `json:"results"`
		Summary   map[string]int64  `json:"summary"`
		Images    map[string]string `json:"images,omitempty"`
		OpenTurns []turnJSON        `json:"openTurns,omitempty"`
	}{
		Success: ended.Err == nil, Profile: ended.Profile, Check: ended.Check, Drift: ended.Drift, ID: ended.Entry, Run: ended.Run, Results: []resultJSON{}, Images: ended.Images,
		Summary: map[string]int64{"total": int64(len(ended.Results)), "durationMs": ended.Duration.Milliseconds()},
	}
	if ended.Err != nil {
		document.Error = p.Masker.Text(ended.Err.Error())
	}
	for _, turn := range ended.OpenTurns {
		document.OpenTurns = append(document.OpenTurns, turnJSON{turn.Host.Spec, turn.Cube.ID})
	}
	for _, status := range statuses {
		document.Summary[string(status)] = int64(ended.Count(status))
	}
	for _, one := range ended.Results {
		document.Results = append(document.Results, newResultJSON(one.Step.ID, one.Step.Cube.ID, one.Step.Host.Spec, one.Outcome, one.Duration))
	}
	p.JSON(document)
}
