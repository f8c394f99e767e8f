import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'admin:cockpit',
  name: 'Install the Cockpit web console',
  schema: z.object({}),
});
