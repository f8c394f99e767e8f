import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { ACCOUNT, text, user } from 'nopy:cubekit';

const COMMAND = /^\/[ -[\]-~]+$/;

/** @param {string} value */
const areCommands = (value) =>
  value === 'ALL' ||
  value
    .trim()
    .split(/\s*[,\n]\s*/)
    .every((command) => COMMAND.test(command));

export default Manifest({
  id: 'user:sudo',
  name: 'Let a user use sudo',
  schema: z.object({
    USER: user().describe('An existing account'),
    COMMANDS: text(areCommands, 'ALL, or commands with their full paths and no backslash, separated by commas or lines')
      .default('ALL')
      .describe('What the user may run, such as "/usr/bin/systemctl restart shop"'),
    RUN_AS: text(ACCOUNT, 'a user name, or ALL').default('root').describe('As whom; ALL for any user'),
    NOPASSWD: z.boolean().default(false).describe('Ask for no password'),
  }),
});
