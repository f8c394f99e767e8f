import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { list, purge, textOrEmpty } from 'nopy:cubekit';

export default Manifest({
  id: 'apt:unattended',
  name: 'Install security updates every day',
  schema: z.object({
    REBOOT_AT: textOrEmpty(/^([01]\d|2[0-3]):[0-5]\d$/, 'a time such as 04:30')
      .default('')
      .describe('When to reboot if an update asks for it; empty for never'),
    SKIP_PACKAGES: list(/^[a-z\d][a-z\d+.*-]+$/, 'package names such as caddy or postgresql-*')
      .default('')
      .describe('Packages that are not updated; * stands for any text'),
    PURGE: purge('the configuration and the logs of unattended-upgrades'),
  }),
});
