import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'apt:essentials',
  name: 'Install a small base of tools',
  schema: z.object({
    UPDATE: z.boolean().default(true).describe('Refresh the package lists before installing'),
  }),
});
