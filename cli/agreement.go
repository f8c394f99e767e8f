package cli

import (
	"fmt"
	"strings"

	"nopy/cli/report"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
)

// Agreement holds the flag that answers the question before a run.
type Agreement struct {
	Yes bool `short:"y" help:"Do not show the plan and ask, even where the config or a cube says to confirm."`
}

// obtain shows the plan and asks, if a person has just answered other questions or if the config or a cube wants that.
func (g Agreement) obtain(i *interview, conf *config.Config, resolved *plan.Plan, auth host.Auth, verb string) error {
	wantedBy := wantsAgreement(conf, resolved, auth)
	switch {
	case g.Yes || wantedBy == "" && !i.asked:
		return nil
	case !i.possible():
		return fmt.Errorf("%s says to confirm this run, and nopy cannot ask\nnothing was changed; look at the plan, and pass --yes", wantedBy)
	}
	var shown strings.Builder
	report.Printer{Out: &shown, Masker: i.masker}.Outline(resolved)
	return i.terminal().Agree(i.ctx, shown.String(), verb+"?")
}

// wantsAgreement names what says to confirm the plan, if anything does.
func wantsAgreement(conf *config.Config, resolved *plan.Plan, auth host.Auth) string {
	guarded := conf.Guarded()
	for _, step := range resolved.Steps {
		switch {
		case step.Confirm:
			return "the cube " + step.Cube.ID
		case step.Cube.IsLocalTask():
		case conf.Confirm:
			return "the config"
		case guarded.Has(step.Host.WithPort(auth.Port)):
			return "a group of " + step.Host.Spec
		case len(guarded) > 0 && step.Host.IsMany():
			return "a group whose hosts may be among those of " + step.Host.Spec
		}
	}
	return ""
}
