// Command stub deploys a cube to a number of hosts as nopy does, but with steps that take no time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"nopy/deploy"
	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/project/supply"
	"nopy/resolve"
	"nopy/run"
	"nopy/store"
)

func main() {
	hosts := flag.Int("hosts", 1, "how many hosts")
	flag.Parse()
	if err := deployWithStub(context.Background(), flag.Arg(0), *hosts); err != nil {
		log.Fatal(err)
	}
}

type stub struct{}

func (stub) Run(context.Context, *plan.Step, *run.Output) run.Outcome {
	return run.Outcome{Status: run.Changed, Operations: []run.Operation{{Name: "Write a file", Status: run.Changed}}}
}

func (stub) Leave(host.Host) {}

// deployWithStub prints how many steps were recorded as done, and the seconds that running and recording them took.
func deployWithStub(ctx context.Context, cube string, hosts int) error {
	dir, err := os.Getwd()
	conf, confErr := config.Load(config.Place{Dir: dir, Owners: []int{0, os.Geteuid()}})
	sources, sourcesErr := catalog.Sources(conf, dir, "")
	masker, warn := secret.NewMasker(), func(message string) { fmt.Fprintln(os.Stderr, message) }
	project := resolve.Project{Config: conf, Masker: masker, Warn: warn, Engine: js.New(ctx, js.Options{}), Supply: supply.New(nil, nil, masker)}
	if err := errors.Join(err, confErr, sourcesErr); err != nil {
		return err
	}
	if project.Catalog, err = catalog.Load(sources, project.Engine, ""); err != nil {
		return err
	}
	request := resolve.Request{Cubes: []string{cube}}
	for n := range hosts {
		// A container keeps no record, so nothing tries to reach these hosts.
		name := fmt.Sprint("@docker/host-", n)
		request.Hosts = append(request.Hosts, host.Host{Spec: name, Name: name})
	}
	folder := store.Folder{Dir: dir, Warn: warn}
	deployment := deploy.New(project, folder, dir)
	if err := deployment.Plan(ctx, request, host.Auth{}); err != nil {
		return err
	}
	began := time.Now()
	if _, err := deployment.Run(ctx, deploy.RunOptions{User: func() string { return "bench" }, Executor: stub{}, Listener: func(run.Event) {}}); err != nil {
		return err
	}
	took := time.Since(began)
	recorded, err := folder.ToResume("")
	if err != nil {
		return err
	}
	done := 0
	for _, step := range recorded.Steps {
		if step.Status.Done() {
			done++
		}
	}
	_, err = fmt.Println(done, took.Seconds())
	return err
}
