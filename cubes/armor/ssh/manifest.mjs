import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'armor:ssh',
  name: 'Harden the SSH server',
  schema: z.object({
    DISABLE_PASSWORD: z.boolean().default(true).describe('Accept no passwords, from any user'),
    DISABLE_PAM: z.boolean().default(false).describe('Turn off PAM (UsePAM no)'),
  }),
});
