import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { schedule, text, textOrEmpty, user } from 'nopy:cubekit';

/** @param {string} value */
const areVariables = (value) => value.split('\n').every((line) => /^([A-Za-z_]\w*=[\t -~\u00a0-\uffff]*)?$/.test(line));

export default Manifest({
  id: 'service:timer',
  name: 'Run a command on a schedule',
  secrets: ['TIMER_ENV'],
  schema: z.object({
    TIMER: text(/^[a-z\d][\w-]{0,63}$/i, 'a name such as shop-cleanup').describe('Name of the timer and of its service'),
    // Not text(), which refuses what a shell would expand: the host's shell does run this one.
    COMMAND: z
      .string()
      .regex(/^[^\0]*$/, 'must be text')
      .refine((command) => command.trim() !== '', 'must be a command')
      .describe('What to run, as a script for bash'),
    SCHEDULE: schedule()
      .default('daily')
      .describe("When to run it, as systemd's OnCalendar"),
    USER: user().default('root').describe('An existing account, which runs it'),
    WORKING_DIR: textOrEmpty(/^(\/[\w.@+-]+( [\w.@+-]+)*)+\/?$|^\/$/, 'an absolute path such as /srv/shop')
      .default('')
      .describe("Where it runs; empty for the user's home"),
    RANDOM_DELAY: textOrEmpty(/^(\d+(s|m|min|h|d))+$/, 'a time such as 30s, 10m or 1h')
      .default('')
      .describe('Starts each run up to this much later, so that hosts do not all run at once'),
    TIMER_ENV: z
      .string()
      .refine(areVariables, 'must be lines of NAME=value')
      .optional()
      .describe('Environment variables for the command, as NAME=value, one a line'),
  }),
});
