/// <reference path="./cubes/nopy.d.ts" />
import { z } from 'zod';

/** @type {import('@bitsquare/nopy').TaskFile} */
export default [
  // nopy greet WHO=Ada
  { id: 'greet', name: 'Say hello', schema: z.object({ WHO: z.string().default('world') }), run: 'echo "Hello, $WHO"' },
  // nopy uptime --host web-01
  { id: 'uptime', name: 'Show the load of a host', remote: true, run: 'uptime' },
  // A task with sources runs only when they have changed:
  // { id: 'build', sources: ['src/**'], generates: ['dist/app'], run: 'cc -o dist/app src/*.c' },
];
