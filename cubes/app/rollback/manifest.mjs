import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { ACCOUNT, text, textOrEmpty } from 'nopy:cubekit';

export default Manifest({
  id: 'app:rollback',
  name: 'Go back to an earlier release of an application',
  schema: z.object({
    APP: text(ACCOUNT, 'a name such as shop').describe('The name that app:release was given'),
    TO: textOrEmpty(/^[\da-f]{12}$/, "a release's name: 12 hexadecimal digits, as in /opt/APP/releases")
      .default('')
      .describe('Release to go to; empty for the one that was active before the latest attempt'),
    HEALTH_TIMEOUT: z.number().int().min(1).default(30).describe('Seconds that the release has to become healthy'),
  }),
});
