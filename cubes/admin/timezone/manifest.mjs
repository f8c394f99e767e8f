import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { text } from 'nopy:cubekit';

export default Manifest({
  id: 'admin:timezone',
  name: 'Set the time zone',
  schema: z.object({
    TIMEZONE: text(/^[A-Z][\w+-]*(\/[\w+-]+){0,2}$/, 'a time zone such as Europe/Zurich or Etc/UTC')
      .default('Etc/UTC')
      .describe('The time zone, as `timedatectl list-timezones` names it'),
  }),
});
