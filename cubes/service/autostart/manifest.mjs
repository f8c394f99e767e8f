import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { textOrEmpty } from 'nopy:cubekit';

const UNIT = /^\w[\w.:@\\-]{0,254}$/;

export default Manifest({
  id: 'service:autostart',
  name: 'Start a systemd unit at boot, or stop doing so',
  schema: z.object({
    APP: textOrEmpty(UNIT, 'a name such as shop')
      .default('')
      .describe('The application, whose name the unit has unless SERVICE_NAME is set'),
    SERVICE_NAME: textOrEmpty(UNIT, 'a unit name such as shop or backup.timer')
      .default('')
      .describe('Name of an installed unit'),
    AUTOSTART: z.boolean().default(true).describe('Enable and start it; false to stop and disable it'),
  }).refine((vars) => vars.APP !== '' || vars.SERVICE_NAME !== '', {
    path: ['SERVICE_NAME'],
    message: 'must be set when APP is not',
  }),
});
