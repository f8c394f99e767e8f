import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { purge } from 'nopy:cubekit';

export default Manifest({
  id: 'admin:cockpit',
  name: 'Install the Cockpit web console',
  schema: z.object({
    PURGE: purge('the configuration of its packages'),
  }),
});
