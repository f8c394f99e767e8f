package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// cube is one generated service: a folder, a file from a template and a line in another file.
type cube struct {
	number int
	// needs names the cube that must run first, if any.
	needs string
}

var cubeName = regexp.MustCompile(`app\d{5}`)

func (c cube) name() string { return fmt.Sprintf("app%05d", c.number) }

func (c cube) port() int { return 8000 + c.number }

func (c cube) folder() string {
	return filepath.Join("cubes", fmt.Sprintf("group%03d", c.number/25), c.name())
}

// fill completes a text for the cube. Keys get the cube's name in front,
// because scripts in a single pyinfra call share their data.
func (c cube) fill(text string) string {
	needs := ""
	if c.needs != "" {
		needs = `"` + c.needs + `"`
	}
	return strings.NewReplacer("<name>", c.name(), "<KEY>", strings.ToUpper(c.name()), "<port>", fmt.Sprint(c.port()), "<needs>", needs).Replace(text)
}

// data is what the manifest's defaults come to, as pyinfra's arguments.
func (c cube) data() []string {
	return strings.Fields(c.fill(`--data <KEY>_PORT=<port> --data <KEY>_LEVEL=info --data <KEY>_TLS=true --data <KEY>_ALLOW=["10.0.0.0/8"]`))
}

// files is what a deploy must leave in a host's folder.
func (c cube) files() map[string]string {
	return map[string]string{
		c.name():                   "drwxr-x---",
		c.fill("<name>/app.conf"):  c.fill("-rw-r----- name = <name>\nport = <port>\nlevel = info\ntls = True\n"),
		c.fill("<name>/allow.txt"): "-rw-r--r-- 10.0.0.0/8\n",
	}
}

const manifest = `import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: '<name>',
  name: 'Configure the service on port <port>',
  schema: z.object({
    ROOT: z.string().min(1).describe('Folder that holds the services'),
    <KEY>_PORT: z.number().int().min(1).max(65535).default(<port>).describe('Port to listen on'),
    <KEY>_LEVEL: z.enum(['debug', 'info', 'error']).default('info').describe('Log level'),
    <KEY>_TLS: z.boolean().default(true).describe('Whether to serve TLS'),
    <KEY>_ALLOW: z.array(z.string()).default(['10.0.0.0/8']).describe('Networks that may connect'),
  }),
  dependencies: (vars) => (vars.<KEY>_TLS ? [<needs>] : []),
});
`

const deployScript = `from pathlib import Path

from pyinfra import host
from pyinfra.operations import files

folder = f"{host.data.ROOT}/{host.name}/<name>"
files.directory(name="Create the folder", path=folder, mode="750")
files.template(
    name="Write the settings",
    src=str(Path(__file__).with_name("app.conf.j2")),
    dest=f"{folder}/app.conf",
    mode="640",
    app_port=host.data.<KEY>_PORT,
    app_level=host.data.<KEY>_LEVEL,
    app_tls=host.data.<KEY>_TLS,
)
files.line(name="Allow the network", path=f"{folder}/allow.txt", line=host.data.<KEY>_ALLOW[0])
`

const settingsTemplate = `name = <name>
port = {{ app_port }}
level = {{ app_level }}
tls = {{ app_tls }}
`

const ansibleTasks = `    - name: Create the folder
      ansible.builtin.file: {path: "{{ base }}/<name>", state: directory, mode: "0750"}
    - name: Write the settings
      ansible.builtin.template: {src: "<folder>/app.conf.j2", dest: "{{ base }}/<name>/app.conf", mode: "0640"}
      vars: {app_port: <port>, app_level: info, app_tls: true}
    - name: Allow the network
      ansible.builtin.lineinfile: {path: "{{ base }}/<name>/allow.txt", line: 10.0.0.0/8, create: true}
`
