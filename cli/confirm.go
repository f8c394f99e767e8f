package cli

import (
	"fmt"
	"strings"

	"nopy/cli/report"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
)

// ConfirmFlags holds the flag that answers the question before a run.
type ConfirmFlags struct {
	Yes bool `short:"y" help:"Do not show the plan and ask, even where the config or a cube says to confirm."`
}

// confirm shows the plan and asks, if a person has just answered other questions or if the config or a cube wants that.
func (f ConfirmFlags) confirm(i *interview, conf *config.Config, resolved *plan.Plan, auth host.Auth, verb string) error {
	wantedBy := whoAsksToConfirm(conf, resolved, auth)
	switch {
	case f.Yes || wantedBy == "" && !i.asked:
		return nil
	case !i.possible():
		return fmt.Errorf("%s says to confirm this run, and nopy cannot ask\nnothing was changed; look at the plan, and pass --yes", wantedBy)
	}
	var shown strings.Builder
	report.Printer{Out: &shown, Masker: i.masker}.Outline(resolved)
	return i.terminal().Confirm(i.ctx, shown.String(), verb+"?")
}

// whoAsksToConfirm names what says to confirm the plan, if anything does.
func whoAsksToConfirm(conf *config.Config, resolved *plan.Plan, auth host.Auth) string {
	toConfirm := conf.HostsToConfirm()
	for _, step := range resolved.Steps {
		switch {
		case step.Confirm:
			return "the cube " + step.Cube.ID
		case step.Cube.IsLocalTask():
		case conf.Confirm:
			return "the config"
		case toConfirm.Has(step.Host.WithPort(auth.Port)):
			return "a group of " + step.Host.Spec
		case len(toConfirm) > 0 && step.Host.IsMany():
			return "a group whose hosts may be among those of " + step.Host.Spec
		}
	}
	return ""
}
