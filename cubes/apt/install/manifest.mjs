import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'apt:install',
  name: 'Install packages with apt',
  schema: z.object({
    UPDATE: z.boolean().default(true).describe('Refresh the package lists before installing'),
    PACKAGES: z.string().default('').describe('Packages, separated by spaces or commas'),
  }),
});
